"""Answers the supervisor's requests about one case after another, in one process."""

from __future__ import annotations

import random
from functools import partial
from typing import Any, Callable

from benchmark_ops.worker import clock
from benchmark_ops.worker.channel import Channel, Message
from benchmark_ops.worker.frameworks import Unsupported, frameworks_in_use
from benchmark_ops.worker.harnesses import Failed, Harness, NoSuchCase, Subject
from benchmark_ops.worker.python.devices import wait_for_devices
from benchmark_ops.worker.python.preloading import ImportWatch
from benchmark_ops.worker.python.returns import plain
from benchmark_ops.worker.session import answer, reply_to_failure

_LITTER_BLOCKS = 400
_LARGEST_LITTER_BITS = 14


def serve_visits(harness: Harness, supervisor: Channel, watch: ImportWatch | None = None) -> None:
    supervisor.send({"survives_failures": harness.survives_failures})
    visits = _Visits(harness, supervisor, watch)
    while True:
        try:
            return answer(supervisor, visits)
        except NoSuchCase as error:
            supervisor.send({"absent": str(error)})
        except Failed as error:
            supervisor.send({"error": str(error)})
        except BaseException as error:
            supervisor.send(reply_to_failure(error))


class _Visits:
    def __init__(self, harness: Harness, supervisor: Channel, watch: ImportWatch | None) -> None:
        self._harness, self._supervisor, self._watch = harness, supervisor, watch

    def cases(self) -> Message:
        found = self._harness.cases()
        if self._watch:
            found["preload"] = [*found.get("preload", []), *self._watch.preload()]
        return found

    def find(self, case: str) -> Message:
        return self._harness.find(case)

    def prepare(self, case: str) -> Message:
        self._harness.prepare(case)
        return {}

    def measure(self, case: str) -> Message:
        reply = self._visit(case, _measure)
        remarks = {str(name): plain(value) for name, value in self._harness.remarks().items()}
        return {"remarks": remarks} | reply

    def hold(self, case: str, earlier: Message | None) -> Message:
        """Reply once the case is warm, take turns until told `done`, and reply once more."""

        def take_turns(subject: Subject) -> Message:
            self._supervisor.send(subject.warm_up(earlier))
            answer(self._supervisor, subject)
            return {}

        self._litter = _litter()
        return self._visit(case, take_turns)

    def profile(self, case: str, seconds: float) -> Message:
        return self._extra_visit(case, partial(_profile, seconds=seconds))

    def trace(self, case: str, count: int, path: str) -> Message:
        return self._extra_visit(case, partial(_trace, count=count, path=path))

    def _visit(self, case: str, work: Callable[[Subject], Message]) -> Message:
        replies: list[Message] = []
        self._harness.run(case, lambda subject: replies.append(work(subject)))
        if not replies:
            raise Unsupported("it times nothing: it never calls its `benchmark` fixture")
        return replies[0]

    def _extra_visit(self, case: str, work: Callable[[Subject], Message]) -> Message:
        """The case ends with the work, since what follows may count on other calls than these."""

        def work_and_leave(subject: Subject) -> None:
            replies.append(work(subject))
            raise Unsupported

        replies: list[Message] = []
        try:
            self._harness.run(case, work_and_leave)
        except Exception:
            if not replies:
                raise
        return replies[0] if replies else {}


def _litter() -> list[bytes]:
    """Return blocks that move a case's data in the heap.

    Where it lies can change its speed by several percent, and would else follow from the build.
    """
    draw = random.Random()  # the module's own generator may be the user's, and seeded
    sizes = [round(2 ** draw.uniform(0, _LARGEST_LITTER_BITS)) for _ in range(_LITTER_BLOCKS)]
    return list(map(bytes, sizes))[::2]


def _measure(subject: Subject) -> Message:
    """Its `usage` tells a night whether the case waits, or uses several cores."""
    started, cpu_time = clock.now(), clock.cpu_seconds()
    reply = subject.measure()
    if subject.is_python:
        usage = clock.now() - started, clock.cpu_seconds() - cpu_time
        reply["usage"] = dict(zip(("wall_time", "cpu_time"), usage))
    return reply


def _profile(subject: Subject, seconds: float) -> Message:
    """Return the profile of one call, from those that fill about `seconds`."""
    from benchmark_ops.worker.python.sampler import Sampler  # timed trials do without it

    if not subject.is_python:
        return {}
    if not subject.warm_up():  # so it may not bear repeating
        seconds = 0
    sampler = Sampler()
    sampler.start()
    try:
        calls = _call_for(subject, seconds)
    finally:
        sampler.stop()
    profile = sampler.profile(calls, within=_finished_call.__code__)
    return {"profile": profile, "has_framework": bool(frameworks_in_use())}


def _call_for(subject: Subject, seconds: float) -> int:
    """Return how many calls were made, which is one at least."""
    wait = wait_for_devices()
    deadline, calls = clock.now() + seconds, 0
    while not calls or clock.now() < deadline:
        _finished_call(subject.next_call(), wait)
        calls += 1
    return calls


def _finished_call(call: Any, wait: Callable[[Any], None]) -> None:
    """A profile keeps only what happens in here, and so leaves out the set-up."""
    wait(call())


def _trace(subject: Subject, count: int, path: str) -> Message:
    frameworks = frameworks_in_use()
    if len(frameworks) != 1 or not subject.is_python:
        return {}
    subject.warm_up()
    call, wait = subject.next_call(), wait_for_devices()

    def take_steps() -> None:
        for _ in range(count):
            _finished_call(call, wait)

    return {"kernel_categories": frameworks[0].trace(take_steps, path)}
