"""Which of a test's values are kept from the store, and which from everything."""

import re
from collections.abc import Mapping
from typing import Any

from benchmark_ops.redaction import WITHHELD, is_secret, scrub

_PASSWORD = re.compile(
    r"passw(or)?d|passphrase|secret|(api|access|private)_?key|(access|auth|api|hf)_token"
    r"|(^|_)(token|pwd|pass)$",
    re.IGNORECASE,
)


def is_password(key: str) -> bool:
    """Its value is never shown, and says nothing about what was measured."""
    return bool(_PASSWORD.search(key))


def is_private(key: str) -> bool:
    """Its value is never stored, but may tell two tests apart."""
    return key.startswith("_") or is_password(key) or is_secret(key)


def passwords_in(value: Any, key: str = "") -> dict[str, str]:
    """As variables, for `scrub`."""
    if isinstance(value, dict):
        found = [text for k, v in value.items() for text in passwords_in(v, k).values()]
    else:
        found = [value] if isinstance(value, str) and is_password(key) else []
    return {f"SECRET_{number}": text for number, text in enumerate(found)}


def without_passwords(value: Any, passwords: Mapping[str, str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {k: without_passwords(v, passwords, k) for k, v in value.items()}
    if isinstance(value, list):
        return [without_passwords(item, passwords, key) for item in value]
    if isinstance(value, str):
        return WITHHELD if is_password(key) else scrub(value, passwords)
    return value
