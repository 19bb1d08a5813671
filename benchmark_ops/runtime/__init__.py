"""Where trials run: environments, processes, hooks, telemetry and ranks."""
