"""The frozen records that the steps exchange through the store."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

# Every stored file carries this. Raise it when an older reader would misread a newer file.
FORMAT = 1
LARGEST_NUMBER = 1e100  # a metric stays below it, so that sums and squares stay finite

Params = dict[str, JsonValue]
Direction = Literal["higher", "lower"]
Status = Literal["ok", "failed", "timeout", "out_of_memory", "gpu_out_of_memory", "lost", "skipped"]
Verdict = Literal[  # the worst first
    "regression", "new_failure", "missing", "machine", "shift", "improvement", "recovered"
]
Stop = Literal["trials", "tolerance", "budget"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Stored(Record):
    """A record that is a file of its own."""

    format: int = FORMAT


class Side(Record):
    """One of the two builds in a comparison: an environment, perhaps with one pin replaced."""

    environment: str
    version: str | None = None
    package: str | None = None  # that has the version, if it is not the framework
    commit: str | None = None
    repository: str | None = None  # that has the commit, if there are several
    image_tag: str | None = None

    @property
    def title(self) -> str:
        return "@".join(filter(None, [self.environment, self.version, self.commit, self.image_tag]))


class Pairing(Record):
    baseline: Side
    candidate: Side
    budget: float | None = None  # seconds for a case
    is_rough: bool = False  # a large difference need not be known as closely

    @property
    def sides(self) -> dict[str, Side]:
        """By the names of their environments in the run, the baseline first."""
        again = " again" if self.baseline.title == self.candidate.title else ""
        return {self.baseline.title: self.baseline, self.candidate.title + again: self.candidate}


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
    code: dict[str, str] = {}  # a digest of each source file in the suite's folder


class Image(Record):
    asked: str  # as the suite names it
    pinned: str  # by digest
    unmoved_since: str | None = None  # the run before, if the tag gave it the same digest


class Commit(Record):
    url: str
    branch: str | None = None
    hash: str


class Listing(Record):
    """What importing a Python benchmark showed."""

    methods: tuple[str, ...] = ()  # of a class or a filter
    preload: tuple[str, ...] = ()  # modules that its warm parent may import for it


class Pin(Stored):
    """Tonight's build of one environment, or why there is none."""

    environment: str
    image: Image | None = None
    python: str | None = None
    lock: str | None = None
    commits: dict[str, Commit] = {}  # by repository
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


class Case(Record):
    id: str
    benchmark: str
    environment: str
    params: Params

    @property
    def title(self) -> str:
        details = [self.environment, *(f"{key}={value}" for key, value in self.params.items())]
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

    def cases_of(self, shard: int) -> list[Case]:
        return [self.cases[at] for at in self.shards[shard].cases]


class Metric(Record):
    """One value with its 95% interval. `reason` says why any of the three is missing."""

    value: float | None
    low: float | None = None
    high: float | None = None
    unit: str | None = None
    better: Direction | None = None
    reason: str | None = None
    min: float | None = Field(default=None, exclude_if=lambda bound: bound is None)
    max: float | None = Field(default=None, exclude_if=lambda bound: bound is None)


class Hardware(Record):
    kind: str  # the part of a series' identity: never the node
    cpu: str
    cpus: float | None = None  # unknown for an imported result
    memory: int | None = None
    gpus: tuple[str, ...] = ()
    driver: str | None = None
    system: str


class Provenance(Record):
    tool: str
    image: str | None = None
    python: str
    packages: dict[str, str]
    lock: str | None = None  # its digest, which tells a wheel that was rebuilt
    commits: dict[str, Commit] = {}
    hardware: Hardware
    variables: dict[str, str]
    settings: Params  # what the framework really had in force


class TrialSamples(Record):
    values: dict[str, float]
    build_time: float = 0
    step_times: tuple[float, ...] = ()  # warm-up included
    warmup_steps: int = 0
    backward_times: tuple[float, ...] = ()  # an operator's; its `step_times` are forward


class Samples(Stored):
    trials: tuple[TrialSamples, ...]


class TelemetrySample(Record):
    seconds: float  # since the case began
    trial: int
    values: dict[str, float | None]
    flags: tuple[str, ...] = ()


class Telemetry(Stored):
    samples: tuple[TelemetrySample, ...]


class Reading(Record):
    mean: float
    max: float


class Result(Case, Stored):
    status: Status
    cause: str | None = None
    attempt: int = 1
    trials: int = 0
    stopped_by: Stop | None = None
    metrics: dict[str, Metric] = {}
    deciding: tuple[str, ...] = ()  # the metrics that it is measured for
    telemetry: dict[str, Reading | None] = {}
    flags: tuple[str, ...] = ()  # "shared", or "throttled: REASON"
    notes: tuple[str, ...] = ()
    seconds: float | None = None  # spent on its trials
    node: str | None = None
    gpus: int = 0
    framework: str | None = None
    model: str | None = None
    version: str = "1"
    owner: str | None = None
    quarantine: str | None = None  # who set it aside, why, and until when
    labels: dict[str, str] = {}
    dataset: Dataset | None = None
    provenance: Provenance | None = None
    artifacts: str | None = None  # the store folder with its log, samples and trace

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "skipped")


class Capture(Stored):
    """The profiled pass over a case: how to read its trace, or why there is none."""

    steps: int = 0
    kernel_categories: tuple[str, ...] = ()
    seconds: float = 0
    error: str | None = None


class Kernel(Record):
    name: str
    seconds: float  # in one step, without the kernels that it calls
    calls: float  # in one step
    share: float


class Profile(Stored):
    trace: str | None = None
    kernels: tuple[Kernel, ...] = ()
    seconds: float = 0
    error: str | None = None


class ProfiledResult(Result):
    profile: Profile | None = None

    @property
    def machine_seconds(self) -> float | None:
        return self.seconds and self.seconds + (self.profile.seconds if self.profile else 0)


class Comparison(Case):
    """One metric of a case, in two environments. `environment` is the baseline."""

    candidate: str
    metric: str | None = None
    unit: str | None = None
    better: Direction | None = None
    verdict: Literal[
        "regression", "improvement", "different", "same", "inconclusive", "failed", "skipped"
    ]
    cause: str | None = None
    ratio: float | None = None  # candidate / baseline
    low: float | None = None
    high: float | None = None
    margin: float | None = None  # within which they count as the same
    baseline_value: float | None = None
    candidate_value: float | None = None
    turns: Literal["steps", "trials"] | None = None
    pairs: tuple[tuple[float, float], ...] = ()  # each pair of trials' values, the baseline's first
    seconds: float = 0


class Comparisons(Stored):
    comparisons: tuple[Comparison, ...]


class Difference(Record):
    kind: str  # package, commit, image, python, variable, setting, driver, hardware, code, tool
    name: str
    before: str | None
    after: str | None


class MovedKernel(Record):
    name: str
    before: float | None  # seconds in a step; none if it was not among the top kernels
    after: float | None


class Change(Record):
    id: str
    finding: str  # the same for changes that share a cause
    verdict: Verdict
    case_id: str
    benchmark: str
    environment: str
    params: Params
    owner: str | None = None
    found_in: str  # the run that reported it
    last_good_run: str
    first_bad_run: str
    first_bad_started: datetime
    series: str | None = None  # this and the numbers are absent for a failure or a missing case
    metric: str | None = None
    unit: str | None = None
    better: Direction | None = None
    shape: Literal["tonight", "step", "drift"] | None = None
    before: float | None = None
    after: float | None = None
    level: float | None = None  # where the series is now: `after`, unless the machine moved too
    ratio: float | None = None  # after / before
    low: float | None = None
    high: float | None = None
    evidence: Literal["interleaved", "history"] | None = None
    explanation: str | None = None
    repeats: tuple[float, ...] = ()
    pairs: tuple[tuple[float, float], ...] = ()
    differences: tuple[Difference, ...] = ()
    flags: tuple[str, ...] = ()
    kernels: tuple[MovedKernel, ...] = ()
    closes: tuple[str, ...] = ()  # the ids of the open changes that it undoes

    @property
    def title(self) -> str:
        return Case(
            id=self.case_id, **self.model_dump(include=set(Case.model_fields) - {"id"})
        ).title


class Summary(Stored):
    run_id: str
    suite: str
    revision: int  # a resumed or retried run is summarized again
    started: datetime
    ad_hoc: bool
    labels: dict[str, str]
    images: dict[str, Image] = {}  # by environment
    results: tuple[ProfiledResult, ...]
    is_partial: bool = False  # it was not meant to cover its whole suite
    changes: tuple[Change, ...] = ()  # tonight's news, the worst first
    open_changes: tuple[Change, ...] = ()  # earlier regressions that still stand
    dismissed: int = 0  # suspects that measuring again did not bear out
    unsettled: tuple[str, ...] = ()  # suspects that it could not settle, each with why
    confirm_seconds: float = 0

    @property
    def failures(self) -> list[ProfiledResult]:
        return [result for result in self.results if result.failed]
