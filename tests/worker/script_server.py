"""Imports a framework once, and runs each script that a line of its input asks for in a fork."""

import json
import os
import runpy
import signal
import sys
import traceback

from benchmark_ops.worker.frameworks import FRAMEWORKS

TIMEOUT_SECONDS = 900

replies = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
FRAMEWORKS[sys.argv[1]].preload()
for line in sys.stdin:
    request = json.loads(line)
    if not os.fork():
        signal.alarm(TIMEOUT_SECONDS)
        status = 1
        try:
            for descriptor, file in enumerate(request["outputs"], start=1):
                os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), descriptor)
            sys.argv = request["command"]
            runpy.run_path(sys.argv[0], run_name="__main__")
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
    print(os.wait()[1], file=replies)
