"""The encoder's choices at one step size."""
