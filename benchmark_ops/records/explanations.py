"""Why two builds' numbers differ: what changed, where the time went, and which change did it."""

from typing import Literal

from benchmark_ops.records.base import Record, Stored

Origin = Literal["own", "package", "standard"]


class Difference(Record):
    # package, commit, build, image, python, variable, setting, driver, hardware, code or tool
    kind: str
    name: str
    before: str | None
    after: str | None


class MovedKernel(Record):
    name: str
    before: float | None  # seconds in a step; none if it was not among the top kernels
    after: float | None


class Function(Record):
    origin: Origin
    place: str  # FILE:LINE


class CallProfile(Stored):
    """Where the time of a Python step or process went."""

    functions: dict[str, Function]  # by name
    stacks: tuple[tuple[tuple[str, ...], float], ...]  # the outermost first; the last's own seconds


class FunctionTime(Record):
    name: str
    seconds: float  # in one step, with the libraries that it calls
    share: float


class MovedFunction(Record):
    name: str
    before: float  # seconds in a step, both at the speed that the machine had before
    after: float
    place: str
    inside: str | None = None  # the package's function through which it is reached


class FlameBox(Record):
    """One box of a flame graph. Those that it holds follow it, one level deeper."""

    depth: int
    name: str
    before: float
    after: float


class Explanation(Record):
    differences: tuple[Difference, ...] = ()
    kernels: tuple[MovedKernel, ...] = ()
    functions: tuple[MovedFunction, ...] = ()
    flame: tuple[FlameBox, ...] = ()


class Cause(Difference):
    """One step from a good build towards a bad one. A commit's step is from its first parent."""

    subject: str | None = None
    author: str | None = None
    link: str | None = None

    @property
    def as_culprit(self) -> str | None:
        """Its name, if it is one commit, package or variable."""
        if self.kind == "commit":
            return self.after
        return self.name if self.kind in ("package", "variable") else None


class Search(Record):
    """How far the search for a regression's culprit has come."""

    is_finished: bool = False
    suspects: tuple[Cause, ...] = ()  # the first of those that are left
    count: int = 0  # of all that are left
    doubt: str | None = None  # why none is named
    ratio: float | None = None  # across the suspects alone
    low: float | None = None
    high: float | None = None
    rest: float | None = None  # the ratio that other changes add, if that is much of the whole

    @property
    def culprit(self) -> str | None:
        return None if self.doubt else self.suspects[0].as_culprit
