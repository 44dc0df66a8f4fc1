"""Learns the dictionary from photos. Nothing here runs when an image is coded."""
