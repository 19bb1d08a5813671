"""`python -m perf NAME…` prints each figure beside its baseline. Run it on an idle machine."""

import importlib
import pkgutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

import perf


def print_figures(name: str) -> None:
    print(f"\n{name}", flush=True)
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        for figure in importlib.import_module(f"perf.{name}").figures(Path(scratch)):
            target = f"; target {figure.target}" if figure.target else ""
            print(f"  {figure.name}: {figure.measured} ({figure.baseline}{target})", flush=True)
    print(f"  took {time.monotonic() - started:.0f} s", flush=True)


known = [module.name for module in pkgutil.iter_modules(perf.__path__) if module.name[0] != "_"]
chosen = sys.argv[1:]
if not chosen or not set(chosen) <= set(known):
    sys.exit(f"name some of: {' '.join(known)}")
broken = []
for name in chosen:
    try:
        print_figures(name)
    except Exception:  # the others' figures are still wanted
        traceback.print_exc()
        broken.append(name)
if broken:
    sys.exit(f"broken: {' '.join(broken)}")
