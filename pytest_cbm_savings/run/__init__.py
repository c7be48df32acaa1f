"""Prepares a run, runs and grades its trials, and writes them down."""
