"""A small shop, for the tutorial to measure."""
