"""Finds the quality in an MLPerf log, with its parts and its direction."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from benchmark_ops.kinds.command.logs.hits import WHOLE, Hits, Lines, NoValue
from benchmark_ops.kinds.command.logs.json_hits import DECODER, as_hit
from benchmark_ops.kinds.command.logs.numbers import quoted
from benchmark_ops.records import Direction

# From the targets in mlcommons/logging's compliance checker.
_HIGHER = (
    "bert deepcam dlrm dlrm_dcnv2 gnmt gnn maskrcnn minigo openfold qwen35_397b_grpo resnet "
    "retinanet rgat ssd transformer unet3d"
)
_LOWER = (
    "cosmoflow deepseekv3_671b flux1 gpt3 gpt_oss_20b llama2_70b_lora llama31_405b llama31_8b "
    "oc20 rnnt"
)
_BY_BENCHMARK: dict[str, Direction] = {
    **dict.fromkeys(_HIGHER.split(), "higher"),
    **dict.fromkeys(_LOWER.split(), "lower"),
}
# Stable Diffusion logs each of these as an event of its own.
_BY_PART: dict[str, Direction] = {"FID": "lower", "CLIP": "higher"}

_MARK = ":::MLLOG "
_KEY = re.compile(r'"key"\s*:\s*"(eval_accuracy|submission_benchmark)"')
_LONGEST_NAME = 100


class MlperfQualityHits(Hits):
    def __init__(self) -> None:
        self._lines = Lines()
        self._directions: set[Direction | None] = set()  # of the benchmarks that the log names
        self.when_none = "nothing in the output is an MLPerf event with the key eval_accuracy"

    def find(self, text: str, is_last: bool) -> dict[str, list[str]]:
        hits = defaultdict(list)
        for line in self._lines.of(text, is_last):
            for event in line.split(_MARK)[1:]:  # ranks may share a line
                for part, value in self._qualities_in(event.strip()):
                    hits[part].append(as_hit(value))
        return hits

    def directions(self, names: dict[str, str]) -> dict[str, Direction | None]:
        direction = None
        if len(self._directions) == 1:
            [direction] = self._directions
        return {name: _BY_PART.get(part, direction) for part, name in names.items()}

    def _qualities_in(self, text: str) -> Iterator[tuple[str, Any]]:
        key = _KEY.search(text)
        if not key:
            return
        try:
            event, _ = DECODER.raw_decode(text)
            value = event["value"]
        except (ValueError, LookupError, TypeError, RecursionError):
            if key[1] == "eval_accuracy":
                raise NoValue(f"an MLPerf event is cut or invalid: {quoted(text)}") from None
            return
        if key[1] == "submission_benchmark":
            self._directions.add(_BY_BENCHMARK.get(as_hit(value).lower()))
        else:
            yield from _parts_of(value, event.get("metadata"))


def _parts_of(value: Any, metadata: Any) -> list[tuple[str, Any]]:
    if isinstance(value, list) and value:
        return [(str(position), item) for position, item in enumerate(value)]
    if isinstance(value, dict) and value:
        for part in value:
            if not part.isprintable() or len(part) > _LONGEST_NAME:
                raise NoValue(f"the quality has a part that cannot be a name: {quoted(part)}")
        return list(value.items())
    if isinstance(metadata, dict) and as_hit(metadata.get("metric")) in _BY_PART:
        return [(metadata["metric"], value)]
    return [(WHOLE, value)]
