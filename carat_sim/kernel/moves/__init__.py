"""Moving memory: negotiation, the eight phases, remapping, swap and compaction."""
