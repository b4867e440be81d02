"""Files: their names, their contents, and the descriptors and pipes that reach them."""
