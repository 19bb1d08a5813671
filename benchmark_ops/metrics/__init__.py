"""What a metric's unit and name say about it."""
