"""Where things are kept unless the user says otherwise."""

import os
from pathlib import Path

import platformdirs

from benchmark_ops.schema.fields import from_home


def default_store() -> str:
    return os.environ.get("BENCHMARK_OPS_STORE") or platformdirs.user_data_dir("benchmark-ops")


def cache_folder() -> Path:
    """Return the folder for what can be made again: environments, generated data, locks."""
    folder = os.environ.get("BENCHMARK_OPS_CACHE") or platformdirs.user_cache_dir("benchmark-ops")
    return from_home(folder).absolute()


def data_root() -> Path:
    folder = os.environ.get("BENCHMARK_OPS_DATA_ROOT") or cache_folder() / "data"
    return from_home(folder).absolute()
