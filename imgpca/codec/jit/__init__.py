"""How inner loops are compiled, and the vectors that they compute with."""
