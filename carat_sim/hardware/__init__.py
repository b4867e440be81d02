"""The bus, the seam that a back end fills, and the parts that schemes are made of."""
