"""The model APIs that the built-in loop speaks."""
