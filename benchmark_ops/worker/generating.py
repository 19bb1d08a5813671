"""Builds a language model, and has it generate when the supervisor asks. A step is a reply."""

from __future__ import annotations

import time

from benchmark_ops.worker.building import build
from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import FRAMEWORKS, Generator
from benchmark_ops.worker.turns import take_turn

_TRACED_TOKENS = 4  # a whole reply would have millions of events


class Session:
    def __init__(self, job: Message) -> None:
        self._framework = FRAMEWORKS[job["framework"]]
        self._generator: Generator
        self._generator, self.ready = build(job, "generation")
        self._tokens = self._whole_reply = job["params"]["output_tokens"]
        self._is_decode_only = False

    def steps(self, count: int) -> Message:
        """Return each step's time, and the part of it that came before the first token."""
        times, waits = [], []
        for _ in range(count):
            started = time.perf_counter()
            tokens = self._generator.generate(self._tokens)
            if self._is_decode_only:
                started = tokens[0]
            times.append(tokens[-1] - started)
            waits.append(tokens[0] - started)
        return {"times": times, "waits": waits}

    def hold(self, phase: str) -> Message:
        """From now on a step is only the `prefill`, or only the `decode`."""
        self._is_decode_only = phase == "decode"
        self._tokens = self._whole_reply if self._is_decode_only else 1
        return {}

    def turn(self, warmup: int, count: int, core: int) -> Message:
        return take_turn(self.steps, warmup, count, core)

    def trace(self, count: int, path: str) -> Message:
        self._tokens = min(self._tokens, _TRACED_TOKENS)
        return {"kernel_categories": self._framework.trace(lambda: self.steps(count), path)}

    def facts(self) -> Message:
        peak = self._generator.peak_gpu_memory(lambda: self.steps(1))
        return {"peak_gpu_memory": peak, "weights_sum": 0}

    def close(self) -> None:
        pass
