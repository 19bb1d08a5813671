"""Removes secrets from texts, variables and labels."""

import os
import re
from collections.abc import Callable, Mapping
from collections.abc import Set as AbstractSet
from functools import lru_cache
from itertools import chain
from typing import Any

from benchmark_ops.redaction.credentials import (
    WITHHELD,
    credential_spans,
    passwords_within,
    withheld_at,
)
from benchmark_ops.redaction.escapes import in_base64, spans_of
from benchmark_ops.redaction.names import holds_secret, is_credential

# A shorter value would also match innocent text, such as the numbers in a log.
_SHORTEST_SECRET = 6
# A longer line is looked for in pieces, since a message may hold only part of it.
_LONGEST_WHOLE = 48
_PIECE = 12
_BASE64_PIECE = 32  # longer, as each secret has up to six such forms to look for
# What a cut can leave of a secret unrecognized: a URL's login, or 48 characters escaped twice.
LONGEST_FRAGMENT = 4096

_remembered: set[str] = set()


def remember(variables: Mapping[str, str]) -> None:
    """Have this process remove the secrets among `variables` from now on, as it does its own."""
    _remembered.update(secrets_in(variables))


def scrub(text: str, variables: Mapping[str, str]) -> str:
    """Return `text` without the secrets that this process knows, or those among `variables`."""
    return without(text, _known() | secrets_in(variables))


def shortened(text: str, length: int) -> str:
    """Return the first `length` characters of `text`, once all known secrets are out of it."""
    return scrub(text, {})[:length]


def last_part(text: str, length: int) -> str:
    """Return the last `length` characters of `text`, once all known secrets are out of it."""
    return scrub(text, {})[-length:]


def before_cut(text: str) -> str:
    """Return scrubbed a text whose end is lost, less the part line that may begin a secret."""
    text = scrub(text, {})
    return text[: max(text.rfind("\n") + 1, len(text) - LONGEST_FRAGMENT)]


def after_cut(text: str) -> str:
    """Return scrubbed a text whose start is lost, less the part line that may end a secret."""
    return re.sub(rf"\A[^\n]{{0,{LONGEST_FRAGMENT}}}\n?", "", scrub(text, {}))


def withhold(variables: Mapping[str, str]) -> dict[str, str]:
    """Return `variables` without their secrets, also where one is repeated inside another."""
    secrets = secrets_in(variables)
    return {
        name: WITHHELD if holds_secret(name, value) else without(value, secrets)
        for name, value in variables.items()
    }


def withhold_labels(
    labels: Mapping[str, str], secrets: AbstractSet[str] | None = None
) -> dict[str, str]:
    """Return `labels` without their own secrets, or `secrets`: by default, all that are known."""
    if not labels:
        return {}
    if secrets is None:
        secrets = _known()
    secrets = secrets | secrets_in(credentials_in(labels))
    return {
        without(name, secrets): WITHHELD if is_credential(name, value) else without(value, secrets)
        for name, value in labels.items()
    }


def credentials_in(labels: Mapping[str, str]) -> dict[str, str]:
    """Return the secrets among labels or params, as variables for `remember` or `scrub`."""
    found = {value for name, value in labels.items() if is_credential(name, value)}
    found.update(*map(passwords_within, labels.values()))
    return {f"SECRET_{number}": value for number, value in enumerate(found)}


def secrets_in(variables: Mapping[str, str]) -> set[str]:
    """Return the values of the secret variables, and the passwords inside any of them."""
    secrets = {value for name, value in variables.items() if holds_secret(name, value)}
    secrets.update(*map(_passwords_within, variables.values()))
    return {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET} - {WITHHELD}


def without(text: str, secrets: AbstractSet[str]) -> str:
    """Return `text` without `secrets`, and without the credentials that their place gives away."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) > _LONGEST_WHOLE:  # which spares a search for each of its pieces
            text = text.replace(secret, WITHHELD)
    parts = chain.from_iterable(map(_parts, secrets))
    return withheld_at(text, chain(credential_spans(text), spans_of(parts, text)))


def in_each_text(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """Return JSON data with `change` applied to each text in it, after the key that it is under."""
    if isinstance(value, dict):
        return {key: in_each_text(item, change, key) for key, item in value.items()}
    if isinstance(value, list):
        return [in_each_text(item, change, name) for item in value]
    return change(name, value) if isinstance(value, str) else value


def _known() -> set[str]:
    return _remembered | secrets_in(os.environ)


# Cached, since the same variables are gone through for each text.
_passwords_within = lru_cache(maxsize=1000)(passwords_within)


@lru_cache(maxsize=1000)
def _parts(secret: str) -> set[str]:
    """Return the texts to look for: the secret, each of its lines, and its forms in base64."""
    parts = {secret} if len(secret) <= _LONGEST_WHOLE else set()
    for line in secret.splitlines():
        parts |= _pieces(line.strip(), _PIECE)
    for form in in_base64(secret):
        parts |= _pieces(form, _BASE64_PIECE)
    return {part for part in parts if len(part) >= _SHORTEST_SECRET}


def _pieces(line: str, length: int) -> set[str]:
    if len(line) <= _LONGEST_WHOLE:
        return {line}
    starts = [*range(0, len(line) - length, length), len(line) - length]
    return {line[start : start + length] for start in starts}
