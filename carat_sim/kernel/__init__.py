"""The kernel model: frames, regions, processes and threads, moves, swap and compaction."""
