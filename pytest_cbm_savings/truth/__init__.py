"""What the source at one commit proves: it draws questions, and derives their answers from their targets."""
