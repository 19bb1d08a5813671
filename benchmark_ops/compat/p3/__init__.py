"""P3 Test Driver: its test files as suites, and runs as its result files."""
