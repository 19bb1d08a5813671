"""Sends each change once to each address."""
