"""CARAT: guards that the compiler inserts, against a list of regions."""
