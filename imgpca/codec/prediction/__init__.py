"""The prediction method: exact coding of photos, by least squares that refit as they go."""
