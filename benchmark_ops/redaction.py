"""Keeps secrets out of everything that is stored or shown."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

WITHHELD = "[withheld]"
# In a pod, the names of the variables that come from Kubernetes secrets.
ALSO_WITHHOLD = "BENCHMARK_OPS_WITHHOLD"

# A login with a password, or over HTTP a token alone. Elsewhere a lone name is no secret.
_URL_CREDENTIALS = re.compile(
    r"(?:(?<=http://)|(?<=https://)|(?<=://)(?=[^/@\s:]{0,200}:))[^/\s\"']{1,2000}(?=@)"
)
_URL_SIGNATURE = re.compile(
    r"([?&][\w-]{0,40}(?:token|signature|sig|key|credential|password)=)[^&\s\"']+", re.IGNORECASE
)
_SECRET_NAME = re.compile(
    r"SECRET|PASSWORD|PASSWD|PASSPHRASE|AUTHORIZATION|(?<!APPLICATION_)CREDENTIALS?$|_PWD$"
    r"|(TOKEN|KEY|WEBHOOK|NOTIFY)(_|$)|(^|_|SSH)(PASS|PAT|AUTH)$",
    re.IGNORECASE,
)
# Variables that change how fast a framework runs. Only these are recorded from the surroundings.
_SETTING_NAME = re.compile(
    r"(OMP|GOMP|KMP|MKL|OPENBLAS|ONEDNN|DNNL|MKLDNN|ATEN|CUDA|CUDNN|CUBLAS|NVIDIA|NCCL|TORCH\w*"
    r"|PYTORCH|TF|XLA|KERAS|MXNET|MALLOC)_\w+|LD_PRELOAD|LD_LIBRARY_PATH|PYTHONHASHSEED"
)
# A shorter value would also match innocent text, such as the numbers in a log.
_SHORTEST_SECRET = 6

_remembered: set[str] = set()


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) or name in os.environ.get(ALSO_WITHHOLD, "").split()


def without_credentials(text: str) -> str:
    """`text` with the user, password and signature taken out of each URL."""
    return _URL_SIGNATURE.sub(rf"\1{WITHHELD}", _URL_CREDENTIALS.sub(WITHHELD, text))


def scrub(text: str, variables: Mapping[str, str]) -> str:
    """A program's output without the secrets among ours and its own `variables`."""
    return without(text, _remembered | secrets_in(os.environ) | secrets_in(variables))


def remember(variables: Mapping[str, str]) -> None:
    """Have this process remove the secrets among `variables` from now on, as it does its own."""
    _remembered.update(secrets_in(variables))


def shortened(text: str, length: int) -> str:
    """Return the first `length` characters of `text`, once all known secrets are out of it."""
    return scrub(text, {})[:length]


def last_part(text: str, length: int) -> str:
    """Return the last `length` characters of `text`, once all known secrets are out of it."""
    return scrub(text, {})[-length:]


def withhold(variables: Mapping[str, str]) -> dict[str, str]:
    """`variables` without their secrets, also where one is repeated inside another."""
    secrets = secrets_in(variables)
    return {
        name: WITHHELD if is_secret(name) else without(value, secrets)
        for name, value in variables.items()
    }


def secrets_in(variables: Mapping[str, str]) -> set[str]:
    secrets = {value for name, value in variables.items() if is_secret(name)}
    for value in variables.values():
        secrets.update(unquote(login.split(":")[-1]) for login in _URL_CREDENTIALS.findall(value))
    # Its lines and pieces too, since a message may hold only part of a long secret.
    lines = {line.strip() for secret in secrets for line in secret.splitlines()}
    pieces = {
        line[at : at + 12]
        for line in lines
        for at in range(0, len(line) - 11, 12)
        if len(line) > 48
    }
    return {secret for secret in secrets | lines | pieces if len(secret) >= _SHORTEST_SECRET}


def without(text: str, secrets: set[str]) -> str:
    text = without_credentials(text)
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, WITHHELD)
    return text


def recorded_variables(declared: Mapping[str, str]) -> dict[str, str]:
    """The suite's own variables, and those around it that are known to affect speed."""
    ambient = {name: value for name, value in os.environ.items() if _SETTING_NAME.fullmatch(name)}
    return withhold(dict(sorted({**ambient, **declared}.items())))


def in_each_text(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """JSON data with `change` applied to each text in it, after the key that it is under."""
    if isinstance(value, dict):
        return {key: in_each_text(item, change, key) for key, item in value.items()}
    if isinstance(value, list):
        return [in_each_text(item, change, name) for item in value]
    return change(name, value) if isinstance(value, str) else value
