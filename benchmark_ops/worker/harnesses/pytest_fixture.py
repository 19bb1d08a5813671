"""The `benchmark` fixture's object, as pytest-benchmark and pytest-codspeed both define it."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Callable

from benchmark_ops.worker import clock
from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.harnesses import VISIT_SECONDS, WARMUP_SECONDS, Subject
from benchmark_ops.worker.python.devices import has_devices, wait_for_devices
from benchmark_ops.worker.python.returns import refuse_unstarted
from benchmark_ops.worker.turns import take_turn

_SHORTEST_STEP = 2e-4  # shorter calls are batched up to this, or reading the clock would count
_STEPS_IN_A_VISIT = 30  # so that a stall in every twentieth call is counted
_LONGEST_VISIT = 0.25
_FEWEST_STEPS = 2


class Fixture:
    """`options` are those of the test's `benchmark` mark, and `work` gets what is to be timed."""

    disabled = False
    enabled = True
    skipped = False
    has_error = False

    def __init__(self, item: Any, options: Message, work: Callable[[Subject], None]) -> None:
        self.name, self.fullname = item.name, item.nodeid
        self.param = self.params = None
        if hasattr(item, "callspec"):
            self.param, self.params = item.callspec.id, item.callspec.params
        self.group = options.get("group")
        self.extra_info: dict[str, Any] = {}
        self.error: BaseException | None = None  # which the test may have caught
        self._options, self._work, self._is_used = options, work, False

    def __call__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self._hand_over(_Repeated(_Stopwatch(self._options), function, args, kwargs))
        return function(*args, **kwargs)

    def pedantic(
        self,
        target: Callable[..., Any],
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        if rounds < 1 or iterations < 1 or warmup_rounds < 0:
            raise ValueError(
                "`rounds` and `iterations` are 1 or more, and `warmup_rounds` 0 or more"
            )
        if setup and iterations > 1:
            raise ValueError("with `setup`, a round has only one iteration")

        def arguments() -> Any:
            made = setup() if setup else None
            if made and (args or kwargs):
                raise TypeError("`setup` returns the arguments, so give no `args` or `kwargs`")
            return made or (args, kwargs or {})

        script = _Pedantic(_Stopwatch(self._options), target, arguments, teardown)
        script.plan = warmup_rounds, rounds, iterations
        self._hand_over(script)
        if iterations > 1:  # as pytest-benchmark makes one more call for the result
            script.take_round(1)
        return script.result

    def _hand_over(self, subject: Subject) -> None:
        if self._is_used:
            raise RuntimeError("the `benchmark` fixture can be used only once in a test")
        self._is_used = True
        try:
            self._work(subject)
        except BaseException as error:
            self.error = error
            raise


class _Stopwatch:
    """Between its two readings is as little as in pytest-benchmark, whose series it continues."""

    def __init__(self, options: Message) -> None:
        self._clock = options.get("timer") or clock.now.func
        self._disables_gc = options.get("disable_gc", False)

    def mean_of(self, function: Callable[..., Any], args: Any, kwargs: Any, calls: int) -> float:
        """Return the time of one call among `calls`, with freeing what it returns."""
        read_clock, others = self._clock, range(calls - 1)
        with self._running() as wait:
            started = read_clock()
            for _ in others:
                function(*args, **kwargs)
            if wait:
                wait(function(*args, **kwargs))
            else:
                function(*args, **kwargs)
            ended = read_clock()
        return float(ended - started) / calls

    def once(self, function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[float, Any]:
        """Return the time of one call, and its result."""
        read_clock = self._clock
        with self._running() as wait:
            started = read_clock()
            result = function(*args, **kwargs)
            if wait:
                wait(result)
            ended = read_clock()
        return float(ended - started), result

    @contextlib.contextmanager
    def _running(self) -> Iterator[Callable[[Any], None] | None]:
        """Give the function that waits for the devices, if any library has some."""
        wait = wait_for_devices() if has_devices() else None
        pauses_gc = self._disables_gc and gc.isenabled()
        if pauses_gc:
            gc.disable()
        try:
            if wait:
                wait(None)  # for the set-up
            yield wait
        finally:
            if pauses_gc:
                gc.enable()

    def turn(self, steps: Callable[[int], Message], warmup: int, count: int, core: int) -> Message:
        reply = take_turn(steps, warmup, count, core)
        if self._clock is not clock.now.func:  # it may not count the waits for a core
            reply["queued"] = 0
        return reply


class _Repeated(Subject):
    """A call that may be made as often as is needed."""

    is_python = True

    def __init__(
        self, stopwatch: _Stopwatch, function: Callable[..., Any], args: Any, kwargs: Any
    ) -> None:
        self._stopwatch = stopwatch
        self._call = partial(function, *args, **kwargs)
        self._timed = partial(stopwatch.mean_of, function, args, kwargs)
        self._calls = 1  # in a step

    def measure(self) -> Message:
        facts = self.warm_up()
        step_seconds = facts["step_seconds"]
        if step_seconds >= _LONGEST_VISIT:
            return {"step_time": facts["call"], "samples": [facts["call"]], "calibration": facts}
        span = min(max(VISIT_SECONDS, _STEPS_IN_A_VISIT * step_seconds), _LONGEST_VISIT)
        samples = self._steps(max(_FEWEST_STEPS, round(span / step_seconds)))["times"]
        return {"step_time": sum(samples) / len(samples), "samples": samples}

    def warm_up(self, earlier: Message | None = None) -> Message:
        refuse_unstarted(self._call())
        if earlier and earlier["step_seconds"] > WARMUP_SECONDS:
            return earlier
        deadline = clock.now() + WARMUP_SECONDS
        while True:
            started = clock.now()
            call = self._timed(self._calls)
            now = clock.now()
            if now - started < _SHORTEST_STEP:
                self._calls *= 2
            elif now > deadline:
                return {"step_seconds": now - started, "uses_medians": False, "call": call}

    def turn(self, warmup: int, count: int, core: int) -> Message:
        return self._stopwatch.turn(self._steps, warmup, count, core)

    def next_call(self) -> Callable[[], Any]:
        return self._call

    def _steps(self, count: int) -> Message:
        return {"times": [self._timed(self._calls) for _ in range(count)]}


class _Pedantic(Subject):
    """Rounds that the test has counted out itself, which are all made, and only once."""

    is_python = True
    plan = 0, 1, 1  # warm-up rounds, rounds, and the calls in each

    def __init__(
        self,
        stopwatch: _Stopwatch,
        target: Callable[..., Any],
        arguments: Callable[[], Any],
        teardown: Callable[..., Any] | None,
    ) -> None:
        self._stopwatch, self._target = stopwatch, target
        self._arguments, self._teardown = arguments, teardown
        self.result: Any = None
        self._turn: Message = {}

    def measure(self) -> Message:
        self._warm_rounds()
        samples = self._rounds(1)["times"]
        return {"step_time": sum(samples) / len(samples), "samples": samples}

    def turn(self, warmup: int, count: int, core: int) -> Message:
        if not self._turn:
            self._warm_rounds()
            self._turn = self._stopwatch.turn(self._rounds, 0, 1, core)
        return self._turn

    def next_call(self) -> Callable[[], Any]:
        args, kwargs = self._arguments()
        return partial(self._target, *args, **kwargs)

    def take_round(self, calls: int) -> float:
        args, kwargs = self._arguments()
        self.result = None
        if calls == 1:
            seconds, self.result = self._stopwatch.once(self._target, args, kwargs)
        else:
            seconds = self._stopwatch.mean_of(self._target, args, kwargs, calls)
        refuse_unstarted(self.result)
        if self._teardown:
            self._teardown(*args, **kwargs)
        return seconds

    def _warm_rounds(self) -> None:
        warmup_rounds, _, calls = self.plan
        for _ in range(warmup_rounds):
            self.take_round(calls)

    def _rounds(self, _count: int) -> Message:
        _, rounds, calls = self.plan
        return {"times": [self.take_round(calls) for _ in range(rounds)]}
