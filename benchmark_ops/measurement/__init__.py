"""The two loops: replicated trials of one build, and paired trials of two."""
