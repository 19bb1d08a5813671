"""With its folder on PYTHONPATH, this profiles each interpreter that a command starts."""

import atexit
import importlib
import json
import os
import runpy
import sys
from pathlib import Path

_HERE = Path(__file__).resolve().parent


def _run_hidden_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != _HERE]
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = ours


def _profile_until_exit(folder: str) -> None:
    profiler = runpy.run_path(str(_HERE.parent / "profiler.py"))["Profiler"]()

    def write() -> None:
        profiler.stop()
        Path(folder, f"{os.getpid()}.json").write_text(json.dumps(profiler.graph()))

    atexit.register(write)
    profiler.start()


if __name__ == "sitecustomize":
    _run_hidden_sitecustomize()
    _profile_until_exit(os.environ["BENCHMARK_OPS_CALL_GRAPHS"])
