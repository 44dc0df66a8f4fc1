"""Many files at once: compressing, decompressing and pairing them, on all cores."""
