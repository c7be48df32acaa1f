"""A private CBM: its executable, its connections, its replies and the preflight."""
