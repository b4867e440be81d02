"""What a run has to say, as plain text and plain data."""
