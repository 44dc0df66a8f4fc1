"""The public calls that take a path, a PIL image or an array, singly or by the folder."""
