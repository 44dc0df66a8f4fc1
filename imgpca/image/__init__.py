"""Files and arrays to and from one checked image type, `Picture`."""
