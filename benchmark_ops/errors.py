"""The failures that people see as a message, not a traceback."""

import difflib
from collections.abc import Iterable, Sequence

_MOST_LISTED = 10


class BadInput(Exception):
    """The suite or the arguments are wrong, and nothing was run. Exit status 2."""


class StepFailed(Exception):
    """A step could not do its work. Exit status 1."""


class Regression(StepFailed):
    """Something got worse, and that is confirmed. Exit status 3."""


class Unavailable(OSError):
    """A service did not answer, or refused. Trying again later may help."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The second half of a message about an unknown name."""
    names = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word.lower()[:100], names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    choices = sorted(names.values())
    if not choices:
        return "there are none"
    return f"choose from {', '.join(choices[:20])}{', …' if len(choices) > 20 else ''}"


def listed(names: Sequence[str]) -> str:
    """Return the first few names, for a message."""
    text = ", ".join(names[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        text += f" and {len(names) - _MOST_LISTED:,} more"
    return text
