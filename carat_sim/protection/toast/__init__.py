"""ToAST: memory types, their proxies, and a protection domain for each."""
