"""The run directory. Everything that is printed can be recomputed from it."""
