"""Sets what a tool claimed on each night of a season against the truth."""

from dataclasses import dataclass

from perf._nights import Json

SLOWDOWNS = ("slower", "stall", "some trials")  # the changes of 5% or more
SLOWER_VERDICTS = ("regression",)
FASTER_VERDICTS = ("improvement", "recovered")
SMALLEST_TRUE_CALL = 0.02
SMALLEST_DUE_CREEP = 0.03
# These move with the main metric. Any other, such as memory or a backward pass, never changes.
FOLLOWING_METRICS = ("wall_time", "cpu_time", "step_time")


@dataclass
class CaseNight:
    name: str
    night: Json
    untold_levels: list[float]  # the true levels from the night of the last call to last night

    def __post_init__(self) -> None:
        outcome = self.night["cases"][self.name]
        self.change: str | None = outcome["change"]
        self.claims: list[Json] = outcome["claims"]
        self.metric: str = outcome["metric"]
        self.level: float = outcome["level"]
        self.step = self.level / self.untold_levels[-1]
        self.untold = self.level / self.untold_levels[0]

    @property
    def calls(self) -> list[Json]:
        """The claims that the software got slower or faster."""
        verdicts = SLOWER_VERDICTS + FASTER_VERDICTS
        return [claim for claim in self.claims if claim["verdict"] in verdicts]

    @property
    def false_calls(self) -> list[Json]:
        return [call for call in self.calls if not self._is_true(call)]

    @property
    def telling(self) -> Json | None:
        """The true call on the main metric that goes the way of tonight's change, if any."""
        verdicts = SLOWER_VERDICTS if self.step > 1 else FASTER_VERDICTS
        for call in self.calls:
            if call["metric"] == self.metric and call["verdict"] in verdicts:
                return call if self.change and self._is_true(call) else None
        return None

    @property
    def is_due(self) -> bool:
        if self.change == "creep":
            return self.untold >= 1 + SMALLEST_DUE_CREEP
        return self.change is not None

    @property
    def has_right_size(self) -> bool:
        """Whether the size told is near that of tonight's change, or of all that was untold."""
        told = self.telling["ratio"]
        truths = [self.untold] if self.change == "creep" else [self.untold, self.step]
        return any(abs(told - truth) <= max(0.02, abs(truth - 1) / 4) for truth in truths)

    @property
    def faults(self) -> list[str]:
        faults = []
        if self.is_due and not self.telling:
            faults.append("MISSED")
        if self.telling and self.step > 1 and not self.has_right_size:
            faults.append("WRONG SIZE")
        if self.false_calls:
            faults.append("FALSE")
        return faults

    def _is_true(self, call: Json) -> bool:
        if call["metric"] not in (self.metric, *FOLLOWING_METRICS):
            return False
        if call["verdict"] in SLOWER_VERDICTS:
            return self.level / min(self.untold_levels) >= 1 + SMALLEST_TRUE_CALL
        return max(self.untold_levels) / self.level >= 1 + SMALLEST_TRUE_CALL

    def __str__(self) -> str:
        truth = "no change"
        if self.change:
            truth = f"{self.change} {self.step - 1:+.1%}"
        if self.untold != self.step:
            truth += f" ({self.untold - 1:+.1%} since the last call)"
        told = ", ".join(map(_in_words, self.claims)) or "nothing"
        return " ".join([f"{self.name}: {truth}; told {told}", *self.faults])


def _in_words(claim: Json) -> str:
    if claim["ratio"] is None:
        return claim["verdict"]
    return f"{claim['verdict']} of {claim['metric']} {claim['ratio'] - 1:+.1%}"


def score_season(season: list[Json]) -> list[CaseNight]:
    """Return each case on each night but the first, when there is nothing to judge it by."""
    untold_levels = {name: [case["level"]] for name, case in season[0]["cases"].items()}
    case_nights = []
    for night in season[1:]:
        for name in night["cases"]:
            scored = CaseNight(name, night, untold_levels[name])
            case_nights.append(scored)
            if any(call["metric"] == scored.metric for call in scored.calls):
                untold_levels[name] = [scored.level]
            else:
                untold_levels[name] = [*untold_levels[name], scored.level]
    return case_nights
