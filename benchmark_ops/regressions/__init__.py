"""From a history to suspects, and from measuring again to explained changes."""
