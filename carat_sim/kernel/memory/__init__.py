"""Frames, address spaces, the heap and stacks."""
