"""Prepares a run, runs one pair, and schedules many."""
