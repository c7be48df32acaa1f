"""Running pairs on pytest-xdist's workers."""
