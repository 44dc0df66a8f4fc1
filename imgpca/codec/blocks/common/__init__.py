"""What the encoder and the decoder both run, in exact integers."""
