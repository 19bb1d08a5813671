"""Other tools' flags and files, to and from suites and results."""
