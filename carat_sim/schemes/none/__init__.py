"""No protection: the baseline."""
