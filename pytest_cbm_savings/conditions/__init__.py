"""What a session of each condition works with: its tools, instructions and server."""
