"""The protection schemes, a folder for each. `registry.py` finds one by its name."""
