"""The method for graphics: each pixel exactly, from arrangements seen before. It is not PCA."""
