"""The parts of `verdict` that reach outside: the message, and users' uploads."""
