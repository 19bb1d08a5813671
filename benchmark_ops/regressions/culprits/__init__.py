"""Finds the build that brought a regression or a failure."""
