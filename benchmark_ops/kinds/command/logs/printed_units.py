"""Reads units as logs print them, where `img/s` is `images/s` and `12.5k` is 12,500."""

from functools import lru_cache
from typing import NamedTuple

import regex

from benchmark_ops.metrics.units import PARTS, Unit

COUNT = ""  # the base of any word that is no known unit, such as `requests`
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_MULTIPLIERS |= {"thousand": 1e3, "million": 1e6, "billion": 1e9}
MULTIPLIER = rf"(?:{'|'.join(_MULTIPLIERS)})\b"

_LEADING_MULTIPLIER = regex.compile(rf"({MULTIPLIER}) ?(.*)")
_RATES = "fps|qps|rps|tps|pps|iops"
# Only before these is a letter surely a prefix: `Mops` has one, and `Messages` has none.
_PREFIXED_COUNT = regex.compile(
    rf"([kKMGT])((?i:{_RATES}|(?:op|req|it|item|elem|tok|token|sample|msg|row|pixel|flop)s?))"
)
_SPELLINGS = {
    **PARTS,
    "%": Unit("%", 1.0),
    "percent": Unit("%", 1.0),
    **{f"{prefix}b": PARTS[f"{prefix}bit"] for prefix in "kKMGT"},
}


class PrintedUnit(NamedTuple):
    above: str  # the base above the line
    below: str | None  # and below it, if there is a line
    size: float

    @property
    def is_known(self) -> bool:
        """Whether it says more than that something was counted."""
        return bool(self.above or self.below) or self.size != 1


def split_multiplier(unit: str) -> tuple[float, str]:
    """Return 1,000 and `req/s` for `k req/s`, or 1 and the unit if it starts with no multiplier."""
    found = _LEADING_MULTIPLIER.fullmatch(unit)
    if not found:
        return 1.0, unit
    return _MULTIPLIERS[found[1]], found[2]


@lru_cache(maxsize=1000)
def read_unit(unit: str) -> PrintedUnit:
    """Return the bases and the size of a unit."""
    multiplier, unit = split_multiplier(unit.replace(" per ", "/"))
    above, *below = (_part(part.strip()) for part in unit.split("/"))
    base, _, own_denominator = above.base.partition("/")  # Mbps has its own
    denominators = [own_denominator] if own_denominator else []
    size = multiplier * above.size
    for part in below:
        denominators.append(part.base)
        size /= part.size
    if not denominators:
        return PrintedUnit(base, None, size)
    return PrintedUnit(base, "/".join(filter(None, denominators)), size)


def _part(word: str) -> Unit:
    size = 1.0
    if word not in _SPELLINGS and (prefixed := _PREFIXED_COUNT.fullmatch(word)):
        size, word = _MULTIPLIERS[prefixed[1]], prefixed[2]
    if regex.fullmatch("(?i)flops?", word):
        word = word.upper()
    if regex.fullmatch(f"(?i){_RATES}", word):
        word = "Hz"
    unit = _SPELLINGS.get(word, Unit(COUNT, 1.0))
    base = f"{COUNT}/s" if unit.base == "Hz" else unit.base
    return Unit(base, size * unit.size)


def printed_factor(source: str, target: str) -> float | None:
    """Return what turns a hit in `source` into a value in `target`, or None if nothing does."""
    given, wanted = read_unit(source), read_unit(target)
    if given.below is None and wanted.below:  # `12.5k` leaves out the /s of the metric's req/s
        wanted = read_unit(target.replace(" per ", "/").partition("/")[0])._replace(below=None)
    # A time for each of something, as in ns/op, is a time.
    if (given.above, given.below or COUNT) != (wanted.above, wanted.below or COUNT):
        return None
    return float(f"{given.size / wanted.size:.15g}")
