"""Two builds on one machine, taking turns in random order."""
