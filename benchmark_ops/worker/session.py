"""Answers the supervisor's requests with the `Session` of the module that the job names."""

from __future__ import annotations

import importlib
import traceback

from benchmark_ops.worker.channel import Channel, Message
from benchmark_ops.worker.frameworks import Unsupported

# By name, since importing either would slow every trial. absl and TensorFlow raise the first.
_SKIPS = {"unittest.case.SkipTest", "builtins.Skipped", "_pytest.outcomes.Skipped"}


def serve(job: Message, supervisor: Channel) -> None:
    try:
        module = importlib.import_module(f"benchmark_ops.worker.{job.get('session', 'stepping')}")
        session = module.Session(job)
        supervisor.send(session.ready)
        while not (request := supervisor.receive()).get("done"):
            supervisor.send(getattr(session, request.pop("do"))(**request))
        session.close()
    except BaseException as error:
        if isinstance(error, Unsupported) or _is_skip(error):
            supervisor.send({"unsupported": str(error) or "it skipped itself"})
        else:
            traceback.print_exc()
            supervisor.send({"error": f"{type(error).__name__}: {error}"})


def _is_skip(error: BaseException) -> bool:
    return any(f"{kind.__module__}.{kind.__name__}" in _SKIPS for kind in type(error).__mro__)
