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
        if hasattr(module, "serve"):  # it answers from inside another program, such as pytest
            module.serve(job, supervisor)
            return
        session = module.Session(job)
        supervisor.send(session.ready)
        answer(supervisor, session)
        session.close()
    except BaseException as error:
        supervisor.send(reply_to_failure(error))


def answer(supervisor: Channel, session: object) -> None:
    """Call the method that each request names, until the supervisor is done."""
    while not (request := supervisor.receive()).get("done"):
        supervisor.send(getattr(session, request.pop("do"))(**request))


def reply_to_failure(error: BaseException) -> Message:
    if isinstance(error, Unsupported) or _is_skip(error):
        return {"unsupported": str(error) or "it skipped itself"}
    traceback.print_exc()
    return {"error": f"{type(error).__name__}: {error}"}


def _is_skip(error: BaseException) -> bool:
    return any(f"{kind.__module__}.{kind.__name__}" in _SKIPS for kind in type(error).__mro__)
