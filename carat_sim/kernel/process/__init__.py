"""Processes and threads: the loader, the scheduler, traps and faults."""
