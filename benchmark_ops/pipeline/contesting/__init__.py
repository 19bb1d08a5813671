"""The parts of `confirm` and `compare`: measuring again, and beside another build."""
