"""AWS's deeplearning-benchmark: its flags and templates as a suite, and its files."""
