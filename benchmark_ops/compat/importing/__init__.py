"""Brings other tools' result files into the history."""
