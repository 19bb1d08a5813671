"""Git repositories: their pins, checkouts, builds and histories."""
