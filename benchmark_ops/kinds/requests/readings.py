"""The metrics of one trial's load."""

from collections.abc import Container
from statistics import fmean

from benchmark_ops.kinds.requests.benchmark import LoadParams
from benchmark_ops.load.api import is_near
from benchmark_ops.metrics import standard
from benchmark_ops.records import MetricSpec, TrialSamples
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.percentiles import percentiles_of
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.worker.channel import Message

_COUNT = MetricSpec(better=None, role="informational")
_TIME = MetricSpec(unit="s", better="lower", min=0)
# Two processes on one machine do not answer each other more steadily than this.
_TTFT = standard.MAIN_TIME.model_copy(update={"smallest_amount": 0.001})
_THROUGHPUT = MetricSpec(unit="tokens/s", better="higher", role="primary", is_reciprocal=True)
_RATE = MetricSpec(unit="requests/s", better="higher")
# Times are of the whole replies only, so either of these can make a worse server look faster.
_ERROR_RATE = MetricSpec(better="lower", min=0, smallest_amount=0.02)
_PROMPT_TOKENS = MetricSpec(better=None, smallest_amount=2)
_LATE_SHARE = 0.05  # of `ttft`


def observation_of(load: Message, params: LoadParams, judged: Container[str]) -> Observation:
    """A percentile gets a verdict only if it is among `judged`."""
    _check_failures(load, params)
    metrics: dict[str, tuple[float, MetricSpec]] = {}
    times = {name: samples for name, samples in load["times"].items() if any(samples)}
    for name, samples in times.items():
        spec = {"ttft": _TTFT, "tpot": standard.MAIN_TIME}.get(name, _TIME)
        # At the rate that a search has found, the times are those that the bounds allow.
        metrics[name] = fmean(samples), standard.RESTATED_TIME if params.rate == "max" else spec
    throughput = standard.restated_rate("tokens/s") if params.rate else _THROUGHPUT
    metrics["throughput"] = load["tokens"] / load["seconds"], throughput
    if params.rate == "max":
        metrics["max_rate"] = load["rate"], _RATE.model_copy(update={"role": "primary"})
    if params.bounds:
        role = "informational" if params.rate == "max" else "watched"
        goodput = _RATE.model_copy(update={"min": 0, "role": role})
        metrics["goodput"] = load["good"] / load["seconds"], goodput
    for name, samples in times.items():
        for own, value in percentiles_of(name, samples).items():
            metrics[own] = value, _TIME if own in judged else standard.RESTATED_TIME
    metrics["requests"] = load["count"], _COUNT
    metrics["errors"] = sum(load["errors"].values()), _COUNT
    metrics["short_replies"] = len(load["short"]), _COUNT
    metrics["error_rate"] = _failed(load) / load["count"], _ERROR_RATE
    metrics["prompt_tokens"] = fmean(load["prompt_tokens"]), _PROMPT_TOKENS

    unmeasured = {}
    specs = {name: spec for name, (_, spec) in metrics.items()}
    if "tpot" not in times:
        specs["tpot"] = standard.RESTATED_TIME
        unmeasured["tpot"] = "each reply's text came all at once"
    note, counted = None, metrics["prompt_tokens"][0]
    if counted and not is_near(counted, params.prompt_tokens):
        note = f"the server counts {counted:.0f} tokens in a prompt, however long that is"
    if load.get("lateness", 0) > max(_TTFT.smallest_amount, _LATE_SHARE * metrics["ttft"][0]):
        note = "the client was short of a core, so it sent requests late, which `ttft` includes"
    values = {name: value for name, (value, _) in metrics.items()}
    return Observation(TrialSamples(values=values), specs, unmeasured, note=note)


def _failed(load: Message) -> int:
    return int(sum(load["errors"].values())) + len(load["short"])


def _check_failures(load: Message, params: LoadParams) -> None:
    errors, short = load["errors"], load["short"]
    failed = _failed(load)
    if failed <= params.max_failed * load["count"]:
        return
    causes = []
    if errors:
        causes.append(
            f"{sum(errors.values())} with an error, such as {max(errors, key=errors.get)}"
        )
    if short:
        causes.append(
            f"{len(short)} with fewer than {params.output_tokens} tokens, such as {short[0]}"
        )
    start = f"{failed} of {load['count']} requests failed, which is past `max_failed`"
    raise CaseFailed("failed", f"{start}: {'; '.join(causes)}")
