"""The parts of a suite that every kind of benchmark shares, each with its checks."""
