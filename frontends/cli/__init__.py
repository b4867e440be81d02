"""The `carat-sim` command."""
