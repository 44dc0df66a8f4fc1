"""The byte structures that several image formats keep their metadata in."""
