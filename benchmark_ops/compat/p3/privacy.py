"""Which of a test's values are kept from the store, and which from everything."""

import os
import re
from collections.abc import Mapping
from typing import Any

from benchmark_ops.redaction import WITHHELD, in_each_text, is_secret, secrets_in, without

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


def shown(text: str, passwords: Mapping[str, str]) -> str:
    """Return `text` without these passwords and the secrets around the tool.

    Unlike `scrub`, this does not depend on the tests that ran before, as a case's id must not.
    """
    return without(text, secrets_in(os.environ) | secrets_in(passwords))


def without_passwords(value: Any, passwords: Mapping[str, str]) -> Any:
    return in_each_text(
        value, lambda key, text: WITHHELD if is_password(key) else shown(text, passwords)
    )
