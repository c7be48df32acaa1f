"""Starts each client so that only its login, and nothing else of the user's set-up, takes effect."""
