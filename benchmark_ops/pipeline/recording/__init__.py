"""Stores what was measured: results, logs, samples and traces."""
