"""Judges each series by its history, and names those that need more trials."""
