"""Answers the supervisor's requests with the `Session` of the module that the job names."""

from __future__ import annotations

import importlib
import traceback

from benchmark_ops.worker.channel import Channel, Message
from benchmark_ops.worker.frameworks import Unsupported


def serve(job: Message, supervisor: Channel) -> None:
    try:
        module = importlib.import_module(f"benchmark_ops.worker.{job.get('session', 'stepping')}")
        session = module.Session(job)
        supervisor.send(session.ready)
        while not (request := supervisor.receive()).get("done"):
            supervisor.send(getattr(session, request.pop("do"))(**request))
        session.close()
    except Unsupported as reason:
        supervisor.send({"unsupported": str(reason)})
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        supervisor.send({"error": f"{type(error).__name__}: {error}"})
