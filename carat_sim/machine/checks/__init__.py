"""Where the checker looks. Its checks stand beside a function's IR, and are no part of it.

So they change no count, no register's life and no guard. `plan.py` lists them for each instruction,
and both tiers carry out that list.
"""
