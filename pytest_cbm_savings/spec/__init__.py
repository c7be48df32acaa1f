"""What the user declares: settings and questions."""
