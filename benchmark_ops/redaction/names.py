"""Tells a secret by its name."""

import os
import re

# In a pod, the names of the variables that come from Kubernetes secrets.
ALSO_WITHHOLD = "BENCHMARK_OPS_WITHHOLD"

_SECRET_VARIABLE = re.compile(
    r"SECRET|PASSWORD|PASSWD|PASSPHRASE|AUTHORIZATION|(?<!APPLICATION_)CREDENTIALS?$|_PWD$"
    r"|(TOKEN|KEY|WEBHOOK|NOTIFY)(_|$)|(^|_|SSH)(PASS|PAT|AUTH)$",
    re.IGNORECASE,
)

# The rest are for labels and params, whose names are matched in snake case.
_CREDENTIAL = re.compile(
    r"passw(or)?d|passphrase|(secret|authorization|webhook(_url)?|(?<!application_)credentials?"
    r"|(api|access|account|private|secret|ssh|deploy|licen[cs]e|signing|encryption)_?key"
    r"|(access|auth|api|bearer|hf|refresh|session)_?token)s?$"
)
_ORDINARY = re.compile(
    r"(^|_)(bos|eos|eot|eod|pad|padding|unk|sep|cls|mask|blank|start|end|stop|special|sentinel"
    r"|first|last|next|per|top|image|audio|video|class|prompt|placeholder|generated|predicted"
    r"|sort|cache|primary|foreign|partition|group|join|index|hash|shard|row|column|lookup|object"
    r"|text|label|input|output|target|source|feature|data|dataset|metric|model|config|state|run"
    r"|prng|rng|random|issue|jira|project|public|forward|backward|compiler)_(token|key|pass)$"
    r"|_(file|path|dir|env|name|length)$"
)
_TOKEN = re.compile(r"(^|_)token$")
_MAYBE_CREDENTIAL = re.compile(r"(^|_)(key|pass|pat|pwd|auth)$")
# Not a word, a number or a tokenizer's <mark>.
_LIKE_A_TOKEN = re.compile(r"(?![<\[]|[\d.]+$|[a-z]{1,11}$)\S{6,}")
_LIKE_A_KEY = re.compile(r"(?=.*[A-Za-z])(?=.*\d)\S{8,}|\S{20,}")
_PATH = re.compile(r"(?:~|\.{0,2})(?:/[\w.@-]+)+/?")
_NAMES_A_PLACE = re.compile(r"(?!.*(WEBHOOK|NOTIFY)).*_(FILE|PATH|DIR)$", re.IGNORECASE)


def is_secret(name: str) -> bool:
    """Return whether an environment variable of this name holds a secret."""
    return bool(_SECRET_VARIABLE.search(name)) or name in os.environ.get(ALSO_WITHHOLD, "").split()


def holds_secret(name: str, value: str) -> bool:
    """Return whether a variable's value is a secret, and not just the path of a file with one."""
    return is_secret(name) and not (_NAMES_A_PLACE.match(name) and is_path(value))


def is_path(value: str) -> bool:
    """Return whether a value is written as a path from the root, the home folder or here."""
    return bool(_PATH.fullmatch(value))


def is_credential(name: str, value: str) -> bool:
    """Return whether a label or a param holds a secret.

    This is narrower than `is_secret`, since `bos_token`, `sort_key` and `pass` are ordinary there.
    """
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()
    if not value or _ORDINARY.search(name):
        return False
    if _CREDENTIAL.search(name):
        return True
    if _TOKEN.search(name):
        return bool(_LIKE_A_TOKEN.fullmatch(value))
    is_like_a_key = _LIKE_A_KEY.fullmatch(value) and not is_path(value)
    return bool(_MAYBE_CREDENTIAL.search(name) and is_like_a_key)
