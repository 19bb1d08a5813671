"""From a history to suspects, and from what was measured again to explained changes."""
