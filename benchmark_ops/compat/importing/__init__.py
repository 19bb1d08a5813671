"""Brings the five tools' old result files into the history."""
