"""The parts of `measure`: a case's setting, its trace, its files and its result."""
