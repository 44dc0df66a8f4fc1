"""Removing noise: a picture lies in a few components, and its noise in all of them alike."""
