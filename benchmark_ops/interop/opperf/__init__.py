"""MXNet's opperf."""
