"""The linear algebra under `pca.py`: its input, sums that fit in memory, and saved bases."""
