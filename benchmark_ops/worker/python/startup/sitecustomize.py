"""With its folder on PYTHONPATH, this profiles each interpreter that a command starts."""

import atexit
import importlib.util
import json
import os
import sys
from pathlib import Path
from types import ModuleType

_HERE = Path(__file__).resolve().parent


def _run_hidden_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != _HERE]
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = ours


def _load(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location("benchmark_ops_sampler", file)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _profile_until_exit(folder: str) -> None:
    sampler = _load(_HERE.parent / "sampler.py").Sampler()

    def write() -> None:
        sampler.stop()
        Path(folder, f"{os.getpid()}.json").write_text(json.dumps(sampler.profile()))

    def stop_before_exec(event: str, _arguments: object) -> None:
        if event == "os.exec":  # the timer would outlive it, and end the next program
            sampler.stop()

    atexit.register(write)
    sys.addaudithook(stop_before_exec)
    sampler.start()


if __name__ == "sitecustomize":
    _run_hidden_sitecustomize()
    _profile_until_exit(os.environ["BENCHMARK_OPS_PROFILES"])
