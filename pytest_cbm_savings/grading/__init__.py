"""Deterministic grading against the frozen source."""
