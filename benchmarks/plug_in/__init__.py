"""What `benchmarks.plug_ins` runs."""
