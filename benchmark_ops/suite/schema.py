"""What a suite file may hold. The docstrings are the help that editors show."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from benchmark_ops.errors import suggest
from benchmark_ops.suite.datasets import DatasetSource
from benchmark_ops.suite.fields import (
    AnyCase,
    Count,
    Duration,
    Fraction,
    Identifier,
    Invalid,
    Name,
    Param,
    ParamName,
    Pattern,
    Section,
    Text,
    VariableName,
)
from benchmark_ops.suite.hooks import Hooks, Monitors
from benchmark_ops.suite.log_metrics import LogMetrics
from benchmark_ops.suite.pods import Pod, Resources
from benchmark_ops.suite.python_code import ClassOptions, Function, Repository, Target
from benchmark_ops.suite.quarantine import Quarantine
from benchmark_ops.suite.spellings import Spelling, SpellingIndex
from benchmark_ops.worker.frameworks import FRAMEWORKS
from benchmark_ops.worker.models import MODELS

DEFAULT_ENVIRONMENT = "default"

_ONE_OR_MORE = BeforeValidator(
    lambda value: value if isinstance(value, list) else [value],
    json_schema_input_type=str | list[str],
)
ParamSet = dict[ParamName, Param]


def _one_of(kind: str, value: str | None, known: Any) -> str | None:
    if value is not None and value not in known:
        raise ValueError(f"unknown {kind} {value!r}; {suggest(value, known)}")
    return value


class Environment(Section):
    """Where benchmarks run. With neither `packages` nor `python`: the tool's own interpreter."""

    framework: Annotated[str | None, AnyCase, Field(examples=list(FRAMEWORKS))] = None
    """The framework that runs this environment's models."""
    packages: list[Text] | None = None
    """Requirements, resolved afresh for each run and installed with uv."""
    index: str | None = None
    """A package index to search before the default one."""
    prerelease: bool = False
    """Allow pre-releases, such as nightly builds."""
    python_version: Text | None = None
    """The Python for `packages`, such as "3.11". By default, the tool's own."""
    python: str | None = None
    """An interpreter to use as it is."""
    machines: list[Annotated[str, Field(pattern=r"^\w[\w.-]*$")]] = []
    """The hosts for mpirun, starting with this one."""
    when: str | None = None
    """A requirement marker, such as "sys_platform == 'linux'". Elsewhere, its cases are skipped."""
    image: str | None = None
    """The container image for pods."""
    env: dict[VariableName, Text] = {}
    """Environment variables."""
    repositories: dict[Identifier, Repository] = {}
    """Git repositories to check out, by name."""
    python_path: list[Text] | None = None
    """Folders to import from: in a repository, or in the suite's. By default, each repository."""
    pod: Pod | None = None

    @field_validator("framework")
    @classmethod
    def _known_framework(cls, name: str | None) -> str | None:
        return _one_of("framework", name, FRAMEWORKS)

    @field_validator("when")
    @classmethod
    def _is_marker(cls, marker: str) -> str:
        from packaging.markers import Marker

        Marker(marker).evaluate()
        return marker

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.python and self.packages is not None:
            raise Invalid(["python"], "give `python` or `packages`, not both")
        for key in ("index", "prerelease", "python_version"):
            if getattr(self, key) and self.packages is None:
                raise Invalid([key], f"`{key}` needs `packages`")
        for position, package in enumerate(self.packages or []):
            if package.lstrip().startswith("-") or "\n" in package:
                raise Invalid(["packages", position], "give one requirement, with no options")
        return self


class Matrix(Section):
    """Each other key is a param with a list of values. As in GitHub Actions."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[ParamName, Annotated[list[Param], Field(min_length=1)]]

    include: list[ParamSet] = []
    """Params to add to the combinations that they fit, or else new combinations."""
    exclude: list[ParamSet] = []
    """Combinations to leave out. A part of one is enough."""

    @property
    def axes(self) -> dict[str, list[Any]]:
        return self.__pydantic_extra__


class Benchmark(Section):
    name: Name
    model: Annotated[str | None, Field(examples=list(MODELS))] = None
    """A built-in network, or one from a zoo: timm:NAME, hf:NAME, keras:NAME or gluon:NAME."""
    operators: Annotated[list[str] | None, Field(min_length=1, max_length=1000), _ONE_OR_MORE] = (
        None
    )
    """`all`, or operators' names, globs or categories."""
    inputs: list[dict[str, Param]] = []
    """For operators: shapes and arguments, in place of their own."""
    python: Target | None = None
    """module.function, module.Class, module.Class.method or module.Class.filter:REGEX."""
    perfzero: ClassOptions = Field(default_factory=ClassOptions)
    command: Text | None = None
    """A shell script. It gets its params as environment variables."""
    shell: Literal["bash", "sh"] = "bash"
    """For the command, hooks and monitors. In `sh`, only a script's last command can fail it."""
    environment: Annotated[
        list[Name],
        Field(min_length=1),
        _ONE_OR_MORE,
    ] = [DEFAULT_ENVIRONMENT]
    """One environment's name, or several."""
    params: ParamSet = {}
    matrix: Matrix | None = None
    metrics: LogMetrics = {}
    """The numbers to read from a command's output."""
    json_output: list[Pattern] = []
    """Patterns whose first match in standard output is a JSON object. Its numbers are metrics."""
    resources: Resources = Field(default_factory=Resources)
    pod: Pod | None = None
    trials: Count | None = None
    """A fixed number of trials. Without it, `tolerance` and `budget` decide."""
    steps: Count | None = None
    """For a model: the fewest steady steps in a trial."""
    tolerance: Fraction = 0.02
    """Stop when half the 95% interval is within this fraction of the value."""
    budget: Duration = 30
    """Start no more trials of a case after this long, once it has three. For operators, 0.5 s."""
    timeout: Duration = 3600
    """The longest that one trial may take."""
    before: Hooks = []
    """Commands to run before each trial."""
    after: Hooks = []
    monitors: Monitors = {}
    """Commands that run beside each trial, by name."""
    transcripts: Text | None = None
    """A local folder for the whole output and exit status of a command, its hooks and monitors."""
    version: Text = "1"
    """Change it when the benchmark changes meaning, to start new series."""
    owner: Name | None = None
    quarantine: Quarantine | None = None
    labels: dict[Name, Text] = {}
    spellings: SkipJsonSchema[list[Spelling]] = []  # loading fills these in

    @model_validator(mode="before")
    @classmethod
    def _operators_budget(cls, data: Any) -> Any:
        has_none = isinstance(data, dict) and data.get("operators") and not data.get("budget")
        return data | {"budget": 0.5} if has_none else data

    @field_validator("model")
    @classmethod
    def _known_model(cls, model: str) -> str | None:
        zoo, _, name = model.rpartition(":")
        if not zoo:
            return _one_of("model", name.lower(), MODELS)
        zoos = [prefix for framework in FRAMEWORKS.values() for prefix in framework.ZOOS]
        return f"{_one_of('zoo', zoo.lower(), zoos)}:{name}"

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.model, self.operators, self.python, self.command))) != 1:
            kinds = "`model`, `operators`, `python` and `command`"
            raise Invalid([], f"a benchmark needs exactly one of {kinds}")
        if self.perfzero.model_fields_set and not self.python:
            raise Invalid(["perfzero"], "`perfzero` is for a `python` class")
        if not self.command and any(rule.reads_output for rule in self.metrics.values()):
            raise Invalid(
                ["metrics"],
                "only a command's output is read; give `unit`, `better`, `min` or `max`",
            )
        if self.json_output and not self.command:
            raise Invalid(["json_output"], "`json_output` reads a command's output")
        if "scaling_efficiency" in self.metrics:
            raise Invalid(
                ["metrics", "scaling_efficiency"], "this comes from two cases, so it has no bounds"
            )
        if self.inputs and not self.operators:
            raise Invalid(["inputs"], "`inputs` are for operators")
        for key in (
            {"before", "after", "monitors"} & self.model_fields_set if self.operators else ()
        ):
            raise Invalid([key], f"operators share their trials, so they have no `{key}`")
        if self.steps and not (self.model or self.python):
            raise Invalid(["steps"], "`steps` is for models, and functions that return a callable")
        if len(set(self.environment)) < len(self.environment):
            raise Invalid(["environment"], "an environment is listed twice")
        return self

    @property
    def is_built_in(self) -> bool:
        """Whether we wrote what it runs, and so know its params and need its framework."""
        return bool(self.model or self.operators)

    @cached_property
    def spelling_index(self) -> SpellingIndex:
        return SpellingIndex(self.spellings)


class Suite(Section):
    name: Identifier
    """Also the id of the suite's DAG."""
    schedule: str | None = None
    """When the DAG runs, as a cron expression in UTC."""
    labels: dict[Name, Text] = {}
    pod: Pod | None = None
    """For every pod. An environment's and then a benchmark's `pod` are merged over it."""
    environments: dict[Name, Environment] = {}
    datasets: dict[Name, DatasetSource] = {}
    benchmarks: Annotated[list[Benchmark], Field(min_length=1)]
    confirm_budget: Duration | Literal[0] | None = None
    """Machine time for measuring suspects again. By default half of the run's, and at least 10m."""
    uploads: Annotated[list[Function], _ONE_OR_MORE] = []
    """Functions, as module.function, that get each run's summary."""

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, schedule: str) -> str:
        from croniter import croniter

        if not croniter.is_valid(schedule):
            raise ValueError(f"{schedule!r} is not a cron expression, such as '0 2 * * *'")
        return schedule

    @cached_property
    def benchmark(self) -> dict[str, Benchmark]:
        return {benchmark.name: benchmark for benchmark in self.benchmarks}

    @cached_property
    def environment(self) -> dict[str, Environment]:
        return {DEFAULT_ENVIRONMENT: Environment(), **self.environments}

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        seen = set()
        for position, benchmark in enumerate(self.benchmarks):
            here = ("benchmarks", position)
            if benchmark.name in seen:
                raise Invalid([*here, "name"], f"duplicate benchmark name {benchmark.name!r}")
            seen.add(benchmark.name)
            for name in benchmark.environment:
                if name not in self.environment:
                    cause = f"unknown environment {name!r}; {suggest(name, self.environments)}"
                    raise Invalid([*here, "environment"], cause)
                if benchmark.is_built_in and not self.environment[name].framework:
                    cause = f"this needs an environment with a `framework`; {name!r} has none"
                    raise Invalid([*here, "environment"], cause)
        return self
