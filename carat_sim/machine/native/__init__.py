"""The native tier: the same IR, rewritten to work on the machine's state, and compiled by LLVM.

It does the usual case of the usual instructions. For anything else it calls the mechanism that the
interpreter would, or else stops and leaves that one instruction to the interpreter.
"""
