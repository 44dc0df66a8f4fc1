"""Exact correction of a lossy picture, and the tables of integers that reuse it."""
