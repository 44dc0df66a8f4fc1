"""Pages with photos on them: the photos as parts, and all the rest exactly."""
