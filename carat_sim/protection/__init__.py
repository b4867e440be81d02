"""Protection back ends, and the seam between them and the rest of the machine."""
