"""Shares `confirm_budget` out among the suspects, beforehand, since shards confirm side by side."""

from benchmark_ops.records import Summary
from benchmark_ops.regressions.suspects import Suspect
from benchmark_ops.schema.common_keys import CommonKeys
from benchmark_ops.suite.definition import Suite

BUDGETS_IN_A_COMPARISON = 4  # of the benchmark's own
_SHORTEST_SECONDS = 4  # for an operator's screen and proof
_FEWEST_TRIALS = 8  # four pairs, or the repeats of a real change
# By default each case has the time of a comparison. Those with long trials draw on the largest of
# these three, so a long suite takes at most half as long again, and its worst suspect is settled.
_SMALLEST_RESERVE_SECONDS = 600
_SHARE_OF_RUN = 0.5
_TRIALS_OF_WORST = 24
_SMALLEST_CULPRIT_SECONDS = 1800  # some ten comparisons that each take their whole time
_UNTIMED_TRIAL_SECONDS = 0.01  # above 0, so that such a case gets a share


def shares_of_budget(suspects: list[Suspect], summary: Summary, suite: Suite) -> dict[str, float]:
    """Return the cases to take more trials of, the worst first, each with its most seconds."""
    results = {result.id: result for result in summary.results}
    needed, wanted = {}, {}
    for suspect in suspects:
        result = results[suspect.change.case_id]
        trial_seconds = result.seconds_per_trial or _UNTIMED_TRIAL_SECONDS
        needed[result.id] = _FEWEST_TRIALS * trial_seconds
        wanted[result.id] = seconds_of_comparison(suite.benchmark_of(result))
    if suite.confirm_budget is not None:
        return _shared(suite.confirm_budget, needed)

    shares = {case_id: wanted[case_id] for case_id in needed if needed[case_id] <= wanted[case_id]}
    long_cases = {case_id: needed[case_id] for case_id in needed if case_id not in shares}
    run_seconds = sum(result.seconds or 0 for result in summary.results)
    reserve = max(_SMALLEST_RESERVE_SECONDS, _SHARE_OF_RUN * run_seconds)
    moved = [suspect.change.case_id for suspect in suspects if suspect.has_moved]
    if moved:
        reserve = max(reserve, needed[moved[0]] * _TRIALS_OF_WORST / _FEWEST_TRIALS)
    shares |= _shared(reserve, long_cases)
    return {case_id: shares[case_id] for case_id in needed if case_id in shares}


def seconds_of_comparison(benchmark: CommonKeys) -> float:
    return max(BUDGETS_IN_A_COMPARISON * benchmark.budget, _SHORTEST_SECONDS)


def seconds_for_culprits(summary: Summary, suite: Suite) -> float:
    if suite.culprit_budget is not None:
        return suite.culprit_budget
    run_seconds = sum(result.seconds or 0 for result in summary.results)
    return max(_SMALLEST_CULPRIT_SECONDS, _SHARE_OF_RUN * run_seconds)


def _shared(budget: float, needed: dict[str, float]) -> dict[str, float]:
    """Return the whole budget in shares, for as many cases as get what they need, in order."""
    chosen = {}
    left = budget
    for case_id, seconds in needed.items():
        if seconds <= left:
            chosen[case_id] = seconds
            left -= seconds
    spent = budget - left
    return {case_id: seconds * budget / spent for case_id, seconds in chosen.items()}
