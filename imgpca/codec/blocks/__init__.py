"""The block method: PCA across channels, then predicted blocks in learned PCA bases."""
