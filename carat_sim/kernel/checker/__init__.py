"""The memory checker, as the kernel sees it: what is found, and what is said of it."""
