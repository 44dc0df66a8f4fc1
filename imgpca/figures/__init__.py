"""Figures and tables of an image's PCA. Matplotlib is slow to import, so it loads when used."""
