"""The gallery: a static site, its templates and its scripts."""
