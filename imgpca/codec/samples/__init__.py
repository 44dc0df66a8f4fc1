"""Between a picture's samples, of any type and with gaps, and the levels that a method codes."""
