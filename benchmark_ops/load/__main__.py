"""`python -m benchmark_ops.load JOB RESULT`, where both are JSON files."""

import gc
import json
import resource
import sys
from pathlib import Path

from benchmark_ops.load.api import Refused
from benchmark_ops.load.trials import run_job


def main(job: Path, result: Path) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    gc.disable()  # a collection would make a request late
    try:
        outcome = run_job(json.loads(job.read_bytes()))
    except Refused as cause:
        outcome = {"error": str(cause)}
    result.write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
