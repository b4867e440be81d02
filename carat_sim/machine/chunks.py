"""Memory is kept track of in chunks: a snapshot copies one at a time, and Windows commits one."""

CHUNK = 1 << 16
NEVER_WRITTEN, CHANGED, SAVED = range(3)  # as in memory.h
