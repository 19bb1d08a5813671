"""Strategies that damage a valid sample a little, so that most of it still reaches the parser."""

import copy
import json
import re

from hypothesis import strategies as st

ODD_TEXTS = [
    *("", " ", "\n", "\0", "\ud800", "é²", "٣", "-", "-1", "0", "1.5", "nan", "inf", "1e999", "."),
    *("9" * 30, "9" * 400, "9" * 5000, "{", "}", "[", "]", "(", ")", "[]", "{}", "*", "\\", "'"),
    *('"', ":", ";", ",", "|", "=", "%", "%(x)s", "%(n)c", "%(n)d", "#", "&a", "*a", "<<", "!"),
    *("null", "true", "~", "~nobody", "/", "..", "http://[", "(?L)", "(?V0)(?V1)", "(?au)", "@"),
    *("a{99999999999}", "(?R)", "{e<=1}", "filter:", "hf:", "max", "fast", "gpu:1", "imagenet"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31", "imagenet-00px-q0", "[" * 300, "(" * 300),
]
ODD_VALUES = [
    *(None, True, False, 0, -1, 1, 2, 1.5, 1e-320, 1e308, 2**31, 2**63, 10**30, 10**400),
    *(float("nan"), float("inf"), [], {}, [None], [[]], [{}], [0], [1, "a"], ["a", "a"]),
    *({"": None}, {"a": {"b": 1}}, {"value": {}}, [2**63, 2**63, 2**63], [10**400]),
]
_ODD_BYTES = [b"\0", b"\xff", b"\xff" * 8, b"\x80", b"\x7f", b"\r", b"\x1b[", b"7" * 11, b"x", b"L"]

odd_texts = st.sampled_from(ODD_TEXTS)
odd_values = st.sampled_from(ODD_VALUES) | odd_texts
_edit_counts = st.sampled_from([1, 1, 2, 3])


def _one_of(draw, items):
    """Evenly. Hypothesis's own choices favour the first few, and a sample's end matters as much."""
    return items[draw(st.integers(0, 2**16)) * 40_503 % 65_537 % len(items)]


@st.composite
def texts(draw, sample):
    """With words and signs replaced, added or left out."""
    pieces = re.findall(r"\w+|\W", sample) or [""]
    for _ in range(draw(_edit_counts)):
        at, new = _one_of(draw, range(len(pieces))), draw(odd_texts | st.sampled_from(pieces))
        pieces[at] = draw(st.sampled_from([new, pieces[at] + new, ""]))
    return "".join(pieces)


@st.composite
def binaries(draw, sample):
    """With bytes overwritten, and perhaps cut short. Padding is left alone."""
    content, filled = bytearray(sample), [at for at, byte in enumerate(sample) if byte]
    for _ in range(draw(_edit_counts)):
        at = _one_of(draw, filled)
        new = draw(st.sampled_from(_ODD_BYTES) | st.binary(min_size=1, max_size=2))
        content[at : at + len(new)] = new
    return bytes(content[: _one_of(draw, filled) if draw(st.integers(0, 5)) == 5 else None])


@st.composite
def documents(draw, sample):
    """JSON data with values replaced, damaged or left out, and keys renamed."""
    document = copy.deepcopy(sample)
    for _ in range(draw(_edit_counts)):
        if not (places := list(_places(document))):
            break
        parent, key = _one_of(draw, places)
        edit = draw(st.sampled_from(["replace", "replace", "damage", "damage", "drop", "rename"]))
        if edit == "drop":
            del parent[key]
        elif edit == "rename" and isinstance(parent, dict):
            parent[draw(odd_texts)] = parent.pop(key)
        elif edit == "damage" and isinstance(parent[key], str):
            parent[key] = draw(texts(parent[key]))
        else:
            parent[key] = copy.deepcopy(draw(odd_values))
    return document


def text_files(sample):
    return texts(sample).map(as_bytes) | binaries(sample.encode())


def json_files(sample):
    """Mostly still JSON, since a parser refuses the rest at once."""
    sound = documents(sample).map(lambda document: json.dumps(document).encode())
    damaged = text_files(json.dumps(sample, indent=1))
    return st.integers(0, 5).flatmap(lambda number: damaged if number == 5 else sound)


def as_bytes(text):
    return text.encode(errors="surrogatepass")


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in keys:
        yield value, key
        yield from _places(value[key])
