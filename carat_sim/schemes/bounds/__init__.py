"""Capabilities, in the manner of CHERI and SoftBound."""
