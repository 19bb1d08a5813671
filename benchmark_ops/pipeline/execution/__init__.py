"""Sets a run's cases up on this machine, for the steps that measure."""
