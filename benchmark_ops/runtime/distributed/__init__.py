"""Trials of several processes, on one host or many."""
