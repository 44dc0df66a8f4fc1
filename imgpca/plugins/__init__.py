"""The format inside other libraries."""
