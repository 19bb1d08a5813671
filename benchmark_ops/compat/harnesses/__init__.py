"""Reads the result files of asv, pytest-benchmark, Google Benchmark and github-action-benchmark."""
