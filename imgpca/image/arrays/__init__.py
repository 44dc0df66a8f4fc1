"""What is done to bare samples: their axes, patches, gaps and range."""
