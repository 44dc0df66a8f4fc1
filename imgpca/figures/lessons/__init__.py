"""Pictures that explain PCA: plots of a fit, the steps for an image, a file, and an animation."""
