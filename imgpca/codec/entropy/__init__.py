"""The arithmetic coder, and the pieces of probability models that the methods share."""
