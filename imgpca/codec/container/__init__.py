"""The parts of a file that do not depend on its method."""
