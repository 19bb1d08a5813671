"""One trial's process: becomes the command, or builds the model and steps it when told to."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import traceback
from typing import NoReturn

from benchmark_ops.worker.channel import Channel, Message
from benchmark_ops.worker.session import serve
from benchmark_ops.worker.turns import move_to


def run_job(job: Message, stdout: int, stderr: int, channel: int) -> NoReturn:
    exit_code = 1
    try:
        os.setsid()
        for source, target in ((stdout, 1), (stderr, 2)):
            os.dup2(source, target)
            os.close(source)
        os.set_inheritable(channel, False)
        if job.get("core") is not None:
            move_to(job["core"])
        os.environ.update(job.get("of_server", {}))
        if "command" in job:
            _become_command(job["command"], job["variables"])
        serve(job, Channel(channel))
        exit_code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(exit_code)  # whatever happened, never return into the parent's loop


def _become_command(script: str, variables: dict[str, str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve("/bin/sh", ["sh", "-c", script], {**os.environ, **variables})
