"""The tool for folders: compressing and restoring whole trees, and verifying them."""
