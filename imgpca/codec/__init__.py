"""The `.pca` file: its container, its methods, and what they share."""
