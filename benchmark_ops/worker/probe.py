"""Prints this interpreter's import path, and where it finds the modules named on standard input."""

from __future__ import annotations

import importlib.util
import json
import platform
import sys
from pathlib import Path


def describe() -> None:
    modules = {name: _locations(name) for name in json.load(sys.stdin)}
    answer = {
        "version": platform.python_version(),
        "import_path": sys.path,
        "modules": {name: locations for name, locations in modules.items() if locations},
    }
    print(f"\n{json.dumps(answer)}")


def _locations(name: str) -> list[str]:
    if name in sys.modules:  # Python's own, a start-up hook, or this package
        return []
    spec = importlib.util.find_spec(name)
    if not spec:
        return []
    if not spec.has_location:
        return list(spec.submodule_search_locations or [])
    return [] if _is_standard(Path(spec.origin or "")) else [spec.origin or ""]


def _is_standard(file: Path) -> bool:
    library = Path(platform.__file__).parent
    return library in file.parents and "site-packages" not in file.parts
