"""Numbers from a command's output."""
