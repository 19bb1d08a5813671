"""Which way is better, and what kind of quantity a metric is. Where in doubt, it does not say."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from benchmark_ops.metrics import vocabulary
from benchmark_ops.metrics.units import PARTS, parse
from benchmark_ops.records import Direction


class Meaning(NamedTuple):
    better: Direction | None = None
    # A "time" and a "speed" are above 0 in a sound benchmark.
    quantity: Literal["time", "speed", "quality", "cost"] | None = None


UNKNOWN = Meaning()
TIME = Meaning("lower", "time")
SPEED = Meaning("higher", "speed")
QUALITY = Meaning("higher", "quality")
COST = Meaning("lower", "cost")

_HEADS = (
    (vocabulary.TIMES, TIME),
    (vocabulary.RATES, SPEED),
    (vocabulary.QUALITIES, QUALITY),
    (vocabulary.LOSSES | vocabulary.COSTS | vocabulary.MISHAPS, COST),
)
# Phrases whose words would mislead one at a time.
_PHRASES = {
    r"end to end|(cold|warm|hot) start|start up|(front|back) end": "whole",
    r"exact match": "em",
    r"top ([15])\b": r"top\1",
    r"(mean )?(squared|absolute) error": "mse",
    r"(inference|process|request)( \dx)? (p\d+|average|avg|median|aggregate)\b": "latency",  # AWS's
}
# In a name, `min` is a minimum and `h` is a height. A lone `s` or `us` is a unit only at its end.
_UNITS_IN_NAMES = {
    name.lower(): unit.base
    for name, unit in PARTS.items()
    if unit.base in ("s", "B") and name not in ("min", "h", "B", "second", "Second")
}


@lru_cache(maxsize=20_000)
def meaning_of(name: str, unit: str | None = None) -> Meaning:
    """Return what the unit says, or else what the name says."""
    words = _words_in(name)
    if _is_no_measurement(words):
        return UNKNOWN
    for numerator, denominator in (_parts_of_unit(unit), _unit_in_name(words)):
        meaning = _from_unit(numerator, denominator, words)
        if meaning is not None:
            return meaning
    return _from_head(words) or UNKNOWN


def direction_of(name: str, unit: str | None = None) -> Direction | None:
    return meaning_of(name, unit).better


def _words_in(name: str) -> list[str]:
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower()
    text = re.sub(r"/(?=(s|sec|second|ms|min|step|it|iter|token|op|batch|j|w)\b)", " per ", text)
    text = " ".join(re.findall(r"[^\W_]+", text))
    for phrase, word in _PHRASES.items():
        text = re.sub(phrase, word, text)
    return text.split()


def _subject(words: list[str]) -> list[str]:
    """Return the words before any condition: `time` of `time_to_first_token`."""
    for index, word in enumerate(words):
        if index and (word in vocabulary.CONDITIONS or word == "per"):
            return words[:index]
    return words


def _is_no_measurement(words: list[str]) -> bool:
    subject = _subject(words)
    is_spread_or_setting = bool(vocabulary.DISQUALIFIERS.intersection(subject + words[-1:]))
    is_moment = "time" in subject and bool(vocabulary.MOMENTS.intersection(subject))
    return is_spread_or_setting or is_moment


def _parts_of_unit(unit: str | None) -> tuple[str, str]:
    base = parse(re.sub(r"(?i)\s+per\s+", "/", unit or "")).base
    if base.lower() in ("hz", "fps", "qps", "rps", "tps", "iops", "mbps", "gbps"):
        return "", "s"
    numerator, _, denominator = base.partition("/")
    return numerator, denominator


def _unit_in_name(words: list[str]) -> tuple[str, str]:
    """Return the base units above and below the line, as in `ms_per_step` and `p99_ms`."""
    if "per" not in words:
        spelled = [word for word in words[:-1] if word not in ("s", "us")] + words[-1:]
        bases = [_UNITS_IN_NAMES[word] for word in spelled if word in _UNITS_IN_NAMES]
        is_lone_letter = words == ["s"]
        return (bases[-1] if bases and not is_lone_letter else ""), ""
    if {"per", "s"} <= set(words[-2:]) or words[-2:] in (["per", "sec"], ["per", "second"]):
        index = len(words) - 2  # as in `tokens_per_gpu_per_sec`
    else:
        index = words.index("per")
    above = " ".join(words[index - 1 : index])
    below = " ".join(words[index + 1 : index + 2])
    in_words = {"joule": "J", "j": "J", "watt": "W", "w": "W"}
    denominator = in_words.get(below) or parse(below).base
    return _UNITS_IN_NAMES.get(above, above), denominator


def _from_unit(numerator: str, denominator: str, words: list[str]) -> Meaning | None:
    """Return None if the unit leaves the question to the name."""
    subject = _subject(words)
    if denominator in ("s", "J", "W") and numerator not in ("s", "J"):
        return _of_a_rate([*subject, numerator.lower()], is_speed=denominator == "s")
    if numerator not in ("s", "B", "J"):
        return None
    if _from_head(words) == UNKNOWN:  # such as `latency_delta`, or `bytes_read`
        is_io_time = numerator == "s" and subject[-1:] == ["read"]
        return TIME if is_io_time else UNKNOWN
    if numerator != "s" or denominator == "s" or _may_be_zero(subject):
        return COST
    return TIME


def _of_a_rate(words: list[str], is_speed: bool) -> Meaning:
    unwanted = vocabulary.MISHAPS | vocabulary.FALLS | {"error", "err", "loss", "cost", "dollars"}
    if unwanted.intersection(words) or words[-1] in ("$", "usd"):
        return COST
    unclear = vocabulary.SIDE_EFFECTS | vocabulary.WAITS | {"delta", "diff", "change", "gain"}
    if unclear.intersection(words) and not vocabulary.RATES.intersection(words[-2:-1]):
        return UNKNOWN
    return SPEED if is_speed else Meaning("higher")


def _from_head(words: list[str]) -> Meaning | None:
    """Return the meaning of the last word that has one, or None if no word has."""
    subject = _subject(words)
    for index in reversed(range(len(subject))):
        word = subject[index]
        if word in vocabulary.OTHER_HEADS:
            return UNKNOWN
        if word in vocabulary.FALLS:
            fallen = _from_head(subject[:index])
            return COST if fallen and fallen.better == "higher" else UNKNOWN
        for known, meaning in _HEADS:
            if word in known:
                return _in_context(meaning, subject)
    return None


def _in_context(meaning: Meaning, subject: list[str]) -> Meaning:
    """Return what a head word means beside the others, as in `error_throughput`."""
    if meaning == TIME and _may_be_zero(subject):
        return COST
    if meaning.better == "higher" and (vocabulary.MISHAPS | vocabulary.LOSSES) & set(subject):
        return UNKNOWN
    return meaning


def _may_be_zero(subject: list[str]) -> bool:
    absent_when_well = vocabulary.WAITS | vocabulary.MISHAPS | vocabulary.LOSSES | vocabulary.FALLS
    return bool(absent_when_well.intersection(subject))
