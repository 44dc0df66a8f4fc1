"""The `.pca` file: its container and its two methods."""
