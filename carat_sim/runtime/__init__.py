"""CARAT's runtime (section 4.2): the allocation table, the escape map, pins and patching."""
