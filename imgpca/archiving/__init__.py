"""Archives: keeping a whole tree, restoring it, and proving that its originals may go."""
