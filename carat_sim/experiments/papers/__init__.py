"""Each paper's experiments: the runs, and the claims that they test."""
