"""What a suspect's further trials come to."""
