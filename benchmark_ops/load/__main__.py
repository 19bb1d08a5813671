"""`python -m benchmark_ops.load JOB RESULT`, where both are JSON files."""

import gc
import json
import resource
import sys
from pathlib import Path

from benchmark_ops.load.api import Refused
from benchmark_ops.load.trials import run_job

_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
gc.disable()  # a collection would make a request late
try:
    outcome = run_job(json.loads(Path(sys.argv[1]).read_bytes()))
except Refused as cause:
    outcome = {"error": str(cause)}
Path(sys.argv[2]).write_text(json.dumps(outcome))
