"""What a run was asked for, and what it prepared: its pins, data and plan."""

import operator
from datetime import datetime

from pydantic import Field, JsonValue

from benchmark_ops.records.base import Params, Record, Stored


class Checkout(Record):
    """The git checkout that a suite is in, and how one of its commits is to be imported."""

    root: str
    import_folders: tuple[str, ...] = ()
    needs_installing: bool = False
    has_submodules: bool = False


class Side(Record):
    """One of the two builds in a comparison: an environment, perhaps with one pin replaced."""

    environment: str
    version: str | None = None
    package: str | None = None  # that has the version, if it is not the framework
    commit: str | None = None
    repository: str | None = None  # that has the commit, if there are several
    image_tag: str | None = None
    checkout: Checkout | None = None  # where the commit is, if not at a repository's `url`
    label: str | None = None

    @property
    def title(self) -> str:
        if self.label:
            return self.label
        return "@".join(filter(None, [self.environment, self.version, self.commit, self.image_tag]))


class Followed(Record):
    """The regression or the failure that a search follows."""

    benchmark: str
    params: Params
    metric: str | None
    # It is enough to know that the ratio is beyond the first of these, or short of the second.
    thresholds: tuple[float, float] | None = None


class Pairing(Record):
    baseline: Side
    candidate: Side
    budget: float | None = None  # seconds for a case
    is_rough: bool = False  # a large difference need not be known as closely
    is_bisecting: bool = False
    followed: Followed | None = None  # with this, nothing else is compared

    @property
    def sides(self) -> dict[str, Side]:
        """The two sides by the names of their environments in the run, the baseline first."""
        candidate_name = self.candidate.title
        if candidate_name == self.baseline.title:
            candidate_name += " again"
        return {self.baseline.title: self.baseline, candidate_name: self.candidate}


class Backfill(Record):
    """One run of a backfill."""

    side: Side
    earlier: tuple[str, ...]  # the names of the runs before it, which are all its history
    is_on_branch: bool  # the commit is an ancestor of what nights measure


class Options(Record):
    """What the command line or the trigger form asks of a suite."""

    only: tuple[str, ...] = ()
    overrides: dict[str, str] = {}
    trials: int | None = None
    framework_version: str | None = None
    image_tag: str | None = None
    labels: dict[str, str] = {}
    profile: bool = True
    ad_hoc: bool = False
    pairing: Pairing | None = None  # for a run that compares
    backfill: Backfill | None = None  # for a run of an old commit

    @property
    def sides(self) -> list[Side]:
        return list(self.pairing.sides.values()) if self.pairing else []

    @property
    def is_ad_hoc(self) -> bool:
        changes = (
            self.overrides,
            self.trials,
            self.framework_version,
            self.image_tag,
            self.pairing,
        )
        return self.ad_hoc or any(changes)


class Request(Stored):
    """The first file of a run. It fixes the suite, so that every step and retry sees the same."""

    started: datetime
    suite_file: str
    suite: dict[str, JsonValue]
    options: Options
    on_cluster: bool = False
    folder: str | None = None  # for a suite made from another tool's flags: where that was called
    code: dict[str, str] = {}  # digests of some source files, in a run that has no `Snapshot`


class Snapshot(Stored):
    """The files in the suite's folder, each by its path from there."""

    code: dict[str, str] = {}  # digests of source and settings
    data: dict[str, str] = {}  # digests of the other files
    outputs: frozenset[str] = frozenset()  # what benchmarks or this tool wrote
    is_partial: bool = False  # a file that is not listed may have been there

    @property
    def digests(self) -> dict[str, str]:
        return self.code | self.data


class Image(Record):
    asked: str  # as the suite names it
    pinned: str  # by digest
    unmoved_since: str | None = None  # the run before, if the tag gave it the same digest


class Commit(Record):
    url: str
    branch: str | None = None
    hash: str
    # How it is made ready, as in its repository's keys.
    build: str | None = Field(default=None, exclude_if=operator.not_)
    install: str | None = Field(default=None, exclude_if=operator.not_)
    submodules: bool = Field(default=False, exclude_if=operator.not_)

    @property
    def way_of_building(self) -> dict[str, JsonValue]:
        return self.model_dump(include={"build", "install", "submodules"})


class Listing(Record):
    """What a benchmark turned out to hold, in its environment."""

    methods: tuple[str, ...] = ()  # of a class or a filter
    preload: tuple[str, ...] = ()  # modules that its warm parent may import for it
    # Of another tool's benchmarks: their names, and those of the modules that cannot be imported.
    cases: tuple[str, ...] = Field(default=(), exclude_if=operator.not_)
    broken: tuple[str, ...] = Field(default=(), exclude_if=operator.not_)


class Pin(Stored):
    """Tonight's build of one environment, or why there is none."""

    environment: str
    image: Image | None = None
    python: str | None = None
    lock: str | None = None
    commits: dict[str, Commit] = {}  # by repository
    installed: tuple[str, ...] = ()  # NAME-VERSION of each package of a supplied interpreter
    borrowed: tuple[str, ...] | None = None  # from the suite's folder, if trials run in a commit
    listings: dict[str, Listing] = {}  # by benchmark
    skipped: str | None = None
    error: str | None = None


class Manifest(Stored):
    """The last file of a staged folder."""

    digest: str
    size: int  # in bytes
    images: int | None = None
    classes: int | None = None
    generated: bool = False
    subset: bool = False


class Dataset(Manifest):
    path: str


class Staging(Stored):
    """A staged data set, or why there is none."""

    dataset: Dataset | None = None
    error: str | None = None
    is_disk_full: bool = False  # if so, it is tried again when the run resumes


class Case(Record):
    id: str
    benchmark: str
    environment: str
    params: Params
    spellings: dict[str, str] = Field(
        default_factory=dict
    )  # of a command's params, where that is not their value's own

    @property
    def title(self) -> str:
        params = self.params | self.spellings
        details = [self.environment, *(f"{key}={value}" for key, value in params.items())]
        return f"{self.benchmark} [{', '.join(details)}]"


class Shard(Record):
    name: str
    environment: str
    cases: tuple[int, ...]  # positions in the plan's cases
    hosts: int = 1
    predicted_seconds: float | None


class Plan(Stored):
    suite: str
    cases: tuple[Case, ...]
    shards: tuple[Shard, ...]
    predicted_seconds: float | None  # for the cases that have a history
    cases_without_history: int
    # By case id, for those whose nights have shown it: how far they scatter, as a share.
    noise: dict[str, float] = {}

    def cases_of(self, shard: int) -> list[Case]:
        return [self.cases[position] for position in self.shards[shard].cases]

    def shard_of_cases(self) -> dict[str, int]:
        """Return each case's shard, by its id."""
        shards = range(len(self.shards))
        return {case.id: shard for shard in shards for case in self.cases_of(shard)}
