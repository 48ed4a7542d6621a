"""What planning finds out about the raw inputs, and remembers."""
