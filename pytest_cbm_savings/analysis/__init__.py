"""Savings, quality and gates, as pure functions of a run's records."""
