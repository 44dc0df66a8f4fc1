"""A whole `.pca` file. What it may hold comes from the table of methods."""
