"""Keeps the book true to the simulator, and builds the site. No package includes this."""
