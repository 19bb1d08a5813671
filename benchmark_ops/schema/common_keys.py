"""The keys that a benchmark of any kind may have. The docstrings are the help that editors show."""

from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from benchmark_ops.records import Params
from benchmark_ops.schema.environment import DEFAULT_ENVIRONMENT
from benchmark_ops.schema.fields import (
    ONE_OR_MORE,
    Count,
    Duration,
    Fraction,
    Invalid,
    Name,
    ParamSet,
    Section,
    Text,
    as_text,
)
from benchmark_ops.schema.formerly import Formerly
from benchmark_ops.schema.hooks import Hooks, Monitors
from benchmark_ops.schema.log_metrics import LogMetrics
from benchmark_ops.schema.matrix import Matrix
from benchmark_ops.schema.pods import Pod, Resources
from benchmark_ops.schema.quarantine import Quarantine
from benchmark_ops.schema.server import VARIABLES, Server
from benchmark_ops.schema.spellings import Spelling, SpellingIndex

SMALLEST_CHANGE = 0.03
BUDGET = 30  # seconds
SETTINGS = ("trials", "steps", "tolerance", "budget", "timeout")  # `--set` may override these

Price = Annotated[float, Field(ge=0, le=1e9)]


class CommonKeys(Section):
    SHARES_TRIALS: ClassVar[bool] = False  # one process measures a whole batch of cases

    # Empty defaults are factories, since copying them would be a fifth of loading a long suite.
    name: Name
    formerly: Formerly = Field(default_factory=list)
    """An earlier name, or params that were added with the value they had. The history goes on."""
    shell: Literal["bash", "sh"] = "bash"
    """For the command, hooks and monitors. In `sh`, only a script's last command can fail it."""
    environment: Annotated[
        list[Name],
        Field(min_length=1),
        ONE_OR_MORE,
    ] = Field(default_factory=lambda: [DEFAULT_ENVIRONMENT])
    """One environment's name, or several."""
    params: ParamSet = Field(default_factory=dict)
    matrix: Matrix | None = None
    metrics: LogMetrics = Field(default_factory=dict)
    """The numbers to read from a command's output."""
    resources: Resources = Field(default_factory=Resources)
    pod: Pod | None = None
    smallest_change: Fraction = SMALLEST_CHANGE
    """The least change that is worth telling. By default the suite's."""
    trials: Count | None = None
    """A fixed number of trials. Without it, they stop when more would not sharpen the verdict."""
    tolerance: Fraction | None = None
    """Go on until half the trials' 95% interval is within this fraction of the value."""
    budget: Duration = BUDGET
    """Start no more trials of a case after this long, once it has three. For operators, 0.5 s."""
    timeout: Duration = 3600
    """The longest that one trial may take."""
    before: Hooks = Field(default_factory=list)
    """Commands to run before each trial."""
    after: Hooks = Field(default_factory=list)
    monitors: Monitors = Field(default_factory=dict)
    """Commands that run beside each trial, by name."""
    server: Server | None = None
    """A program that is started once for each case, and that its trials talk to."""
    transcripts: Text | None = None
    """A local folder for the whole output and exit status of a command, its hooks and monitors."""
    version: Text = "1"
    """Change it when the benchmark changes meaning, to start new series."""
    price_per_hour: Price | None = None
    """What an hour of one host costs. By default the suite's."""
    owner: Name | None = None
    quarantine: Quarantine | None = None
    labels: dict[Name, Text] = Field(default_factory=dict)
    spellings: SkipJsonSchema[list[Spelling]] = Field(
        default_factory=list
    )  # loading fills these in

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if "scaling_efficiency" in self.metrics:
            cause = "this comes from two cases, so it has no bounds"
            raise Invalid(["metrics", "scaling_efficiency"], cause)
        if len(set(self.environment)) < len(self.environment):
            raise Invalid(["environment"], "an environment is listed twice")
        return self

    @model_validator(mode="after")
    def _check_hooks(self) -> Self:
        for key in ("before", "after", "monitors"):
            if self.SHARES_TRIALS and key in self.model_fields_set:
                raise Invalid([key], f"its cases share their trials, so they have no `{key}`")
        return self

    @model_validator(mode="after")
    def _check_server_variables(self) -> Self:
        for key, names in (("params", self.params), ("matrix", self.matrix and self.matrix.axes)):
            for name in VARIABLES:
                if self.server and name in (names or ()):
                    raise Invalid([key, name], "with a `server`, the tool sets this itself")
        return self

    @cached_property
    def spelling_index(self) -> SpellingIndex:
        return SpellingIndex(self.spellings)

    def spelled(self, params: Params) -> dict[str, str]:
        """Return the texts of those params of a case that were typed otherwise than JSON would."""
        texts = self.spelling_index.texts_for(params)
        return {name: text for name, text in texts.items() if text != as_text(params[name])}
