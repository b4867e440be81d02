"""The program's own variables, read through its debug information."""
