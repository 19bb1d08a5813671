"""undertherain/benchmarker."""
