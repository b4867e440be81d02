"""ToAST: memory types, their proxies, and a protection domain for each.

Its compiler pass (`lowering`), its `runtime` and the functions that guests call (`calls`,
`accesses`) serve every back end. Only `backend` and `mmu.c` are `--backend toast`.
"""
