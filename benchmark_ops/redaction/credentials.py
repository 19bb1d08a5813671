"""Finds the secrets that their place gives away: in URLs, connection strings and headers."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from benchmark_ops.redaction.settings import setting_spans

WITHHELD = "[withheld]"

Span = tuple[int, int]

# What follows a scheme, as far as the next URL or the end of a quoted text in a list.
_ADDRESS = re.compile(r"""://((?:(?!://|["'][,}\]])\S){1,2000})""")
_PLAIN_LOGIN = re.compile(r"""[^/"']+(?=@)""")
_USER = re.compile(r"""[^/:"'\[?#]{0,200}:""")
_PORT = re.compile(r"\d{1,5}(?![\w@])")
_AT_HOST = re.compile(
    r"@(?!sha256:)"  # that is an image's digest
    r"(?:(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,63}|\d{1,3}(?:\.\d{1,3}){3}|localhost|[\w-]{1,63}:\d+)"
    r"(?![\w.@-])"
)
# A variable that is one URL, whose password may then have spaces too.
_WHOLE_URL = re.compile(r"[\w+.-]+://[\w.-]*:(?!\d+\b)(?P<secret>[^\n@]+)@[\w.:-]+(?:/\S*)?")

# These are matched in lower case, which is far quicker than ignoring case.
_SIGNATURE = re.compile(
    r"""[?&][\w-]{0,40}(?:token|signature|sig|key|credential|password)=(?P<secret>[^&\s"']+)"""
)
_SHORTEST_SIGNATURE = 12  # so that ?sort_key=length does not make a secret of that word
# A value that starts like $NAME, %(name)s, {name} or a pattern's group only stands for a secret.
_SETTING = re.compile(
    r"(?:password|passwd|passphrase|;\s?pwd|secret|secret[_-]?key|api[_-]?key|access[_-]?key"
    r"|account[_-]?key|access[_-]token|auth[_-]token|api[_-]token|hf[_-]token)="
    r"""(?!\\?["']?(?:[$`(<\[*]|%[(s]|\\[dsw]|\{\w*\}|\{\{)|(?:none|true|false|null)\b)"""
    r"""(?P<open>\\?["']|\{)?(?P<secret>(?(open)[^"'}\n]{1,2000}|[^\s;"']{1,2000}))(?<!\\)"""
)
_HEADER = re.compile(
    r"""authorization\\?["']?[:=,] ?b?\\?["']?(?:basic|bearer|token) (?P<secret>[\w.~+/=-]{6,})"""
)


def without_credentials(text: str) -> str:
    """Return `text` without the logins and signatures of URLs, and settings like `password=…`."""
    return withheld_at(text, credential_spans(text))


def credential_spans(text: str) -> Iterator[Span]:
    """Yield where `text` has a login, a signature, or the value of a setting like `password=…`."""
    yield from _logins(text)
    yield from _values(text, _SIGNATURE)
    yield from _settings(text)


def passwords_within(value: str) -> set[str]:
    """Return the secret parts of a variable that is not a secret as a whole."""
    found = {value[start:end] for start, end in _settings(value)}
    for start, end in _values(value, _SIGNATURE):
        if end - start >= _SHORTEST_SIGNATURE:
            found.add(value[start:end])
    for start, end in _logins(value):
        user, _, password = value[start:end].partition(":")
        found.add(password or user)
    if url := _WHOLE_URL.fullmatch(value):
        found.add(url["secret"])
    return found | set(map(unquote, found))


def withheld_at(text: str, spans: Iterable[Span]) -> str:
    """Return `text` with one mark in place of each stretch that the spans cover."""
    parts: list[str] = []
    covered = 0
    for start, end in sorted(spans):
        if start > covered or not parts:
            parts += [text[covered:start], WITHHELD]
        covered = max(covered, end)
    return "".join([*parts, text[covered:]])


def _settings(text: str) -> Iterator[Span]:
    yield from _values(text, _SETTING, _HEADER)
    yield from setting_spans(text, _lowered(text))


def _lowered(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter that would become two


def _values(text: str, *patterns: re.Pattern[str]) -> Iterator[Span]:
    lowered = _lowered(text)
    for pattern in patterns:
        for found in pattern.finditer(lowered):
            yield found.span("secret")


def _logins(text: str) -> Iterator[Span]:
    for address in _ADDRESS.finditer(text):
        if "@" in address[1]:
            is_http = text.endswith(("http", "https"), 0, address.start())
            if length := _login_length(address[1], is_http):
                yield address.start(1), address.start(1) + length


def _login_length(address: str, is_http: bool) -> int:
    """Return how much of what follows a URL's scheme is a login, or 0."""
    plain = _PLAIN_LOGIN.match(address)
    user = _USER.match(address)
    if user and (length := _length_with_password(address, user)):
        return max(length, plain.end() if plain else 0)
    # Over HTTP a token stands alone. Elsewhere a lone name is no secret.
    if plain and (is_http or ":" in plain[0].partition("@")[0]):
        return plain.end()
    return 0


def _length_with_password(address: str, user: re.Match[str]) -> int:
    """A password may hold `/` and `@`. So may what follows a port, as in host:80/repo@main."""
    host = _AT_HOST.search(address, user.end())
    has_port = _PORT.match(address, user.end())
    if has_port and ("." in user[0] or user[0] == "localhost:"):
        return 0
    if host:
        return host.start()
    if has_port or "@" in user[0]:
        return 0
    return max(0, address.rfind("@"))
