"""Ready metrics for the logs of well-known programs."""

from typing import Any

# Both are wider than a number, so that `nan`, `1 250` or a cut line fails the metric and is not
# passed over. One is for a value that ends its pattern, the other for one with words after it.
_VALUE = r" *+((?:\d{1,3}(?: \d{3}\b)+)?[^\s,;]*(?:,\d[^\s,;]*)*)"
_INNER = r" *+(.*?) *"


def _mllog(key: str, field: str, condition: str = "") -> str:
    """A field of one kind of MLPerf event, whatever the order of the event's fields."""
    return rf':::MLLOG (?=.*"key": *"{key}"){condition}.*?"{field}": *([^\s,}}]+)'


def _higher(pattern: str, unit: str | None = None, **more: Any) -> dict[str, Any]:
    return {"pattern": pattern, "unit": unit, "better": "higher", **more}


def _seconds(pattern: str, **more: Any) -> dict[str, Any]:
    return {"pattern": pattern, "unit": "s", "better": "lower", **more}


_TOP1 = rf"\* +(?:Prec|Acc)@1 {_VALUE}"
MLPERF_QUALITY = _mllog("eval_accuracy", "value")

POLICIES: dict[str, dict[str, dict[str, Any]]] = {
    "tf_cnn_benchmarks": {
        # Every rank prints the whole job's figure, so they are never added up.
        "throughput": _higher(rf"total images/sec:{_VALUE}", "images/s", reduce="last"),
        "step_throughput": _higher(rf"images/sec:{_INNER}\+/-", "images/s"),
    },
    "mxnet": {
        "throughput": _higher(rf"Speed:{_INNER}samples/sec", "samples/s"),
        "training_time": _seconds(rf"Time cost={_VALUE}", reduce="sum", ranks="divide"),
        "validation_accuracy": _higher(rf"Validation-accuracy={_VALUE}", reduce="last"),
    },
    "keras": {
        # The first interval includes building the graph.
        "throughput": _higher(
            rf"TimeHistory: .*?seconds,{_INNER}examples/second", "examples/s", skip=1
        ),
    },
    "pytorch_imagenet": {
        # The first batch of each epoch waits for the loader to start.
        "step_time": _seconds(rf"Epoch: \[.*?\]\[ *+(?![01]/).*?\]\s+Time {_VALUE}"),
        "top1": _higher(_TOP1, "%", reduce="last"),
        "best_top1": _higher(_TOP1, "%", reduce="max"),
    },
    "mlperf": {
        # A run that gave up before its target has no time to train.
        "time_to_train": _seconds(
            _mllog("run_stop", "time_ms", r'(?!.*"status": *"(?!success"))'),
            since=_mllog("run_start", "time_ms"),
            scale=0.001,
        ),
        # Its events are decoded, since the log also decides its parts and its direction.
        "eval_accuracy": {"pattern": MLPERF_QUALITY, "reduce": "last"},
    },
}
