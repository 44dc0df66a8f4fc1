"""Finding the step size that keeps a promise."""
