"""A folder of asv benchmarks. asv_runner finds them, and sets up and times each."""

from __future__ import annotations

import hashlib
import importlib
import math
import os
import pickle
import pkgutil
import re
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Callable

from benchmark_ops.worker.channel import Channel, Message
from benchmark_ops.worker.frameworks import Unsupported
from benchmark_ops.worker.harnesses import Failed, Harness, NoSuchCase, Subject
from benchmark_ops.worker.harnesses.asv_subjects import subject_of
from benchmark_ops.worker.harnesses.names import asv_names
from benchmark_ops.worker.harnesses.visits import serve_visits
from benchmark_ops.worker.lending import lend
from benchmark_ops.worker.python.entering import enter
from benchmark_ops.worker.python.preloading import ImportWatch

_LAUNCHER = Path(__file__).parents[1] / "launch.py"
_CACHE = "cache.pickle"  # asv_runner's name for what `setup_cache` returned
_CACHE_FAILURE = "failure.txt"
_FOLDER_IN_SETTINGS = re.compile(r'^[^/\n]*"benchmark_dir"\s*:\s*"([^"]*)"', re.MULTILINE)


def serve(job: Message, supervisor: Channel) -> None:
    watch = ImportWatch() if job["first_case"] is None else None
    enter(job)
    serve_visits(_Asv(job), supervisor, watch)


def fill_cache(root: str, benchmark: str, lent: str, suite_folder: str) -> None:
    """Run `setup_cache`. This is a process of its own, in the cache's folder, as with asv."""
    lend("asv_runner", lent)
    sys.path.insert(0, suite_folder)
    from asv_runner.discovery import get_benchmark_from_name

    try:
        cache = get_benchmark_from_name(root, benchmark).do_setup_cache()
        Path(_CACHE).write_bytes(pickle.dumps(cache))
    except BaseException as error:
        Path(_CACHE_FAILURE).write_text(f"raised {type(error).__name__}: {error}")
        raise


class _Asv(Harness):
    def __init__(self, job: Message) -> None:
        from asv_runner._aux import update_sys_path

        self._job, self._suite_folder = job, Path.cwd()
        self._root = _root_of(Path(os.path.expandvars(job["given"]["path"])))
        update_sys_path(str(self._root))
        self._found: Any = None

    def cases(self) -> Message:
        from asv_runner.discovery import disc_benchmarks

        importlib.import_module(self._root.name)
        broken = [name.partition(".")[2] for name in _broken_modules(self._root.name)]
        cases: dict[str, None] = {}
        for benchmark in disc_benchmarks(str(self._root), ignore_import_errors=True):
            count = len(cases) + math.prod(map(len, benchmark.params))
            if count > self._job["most_cases"]:
                raise ValueError(f"it has more than the limit of {self._job['most_cases']:,} cases")
            cases |= dict.fromkeys(asv_names(benchmark.name, benchmark.params))
        return {"cases": list(cases), "broken": broken, "preload": ["asv_runner.discovery"]}

    def find(self, case: str) -> Message:
        os.chdir(self._suite_folder)
        benchmark = self._benchmark_named(case.partition("(")[0])
        if case not in asv_names(benchmark.name, benchmark.params):
            _forget(self._root.name)  # an earlier case may have changed a param in place
            benchmark = self._benchmark_named(benchmark.name)
        names = asv_names(benchmark.name, benchmark.params)
        if case not in names:
            raise NoSuchCase(f"{benchmark.name} has no such params")
        if benchmark.params:
            benchmark.set_param_idx(names.index(case))
        self._found = benchmark
        facts = {"timeout": benchmark.timeout}
        if benchmark.setup_cache_key and not (self._cache_folder() / _CACHE).exists():
            own = benchmark.setup_cache_timeout or benchmark.timeout
            facts["preparation_timeout"] = own or self._job["timeout"]
        return facts

    def prepare(self, case: str) -> None:
        """The first case that needs a cache makes it. If that fails, so do the others, at once."""
        import asv_runner

        folder = self._cache_folder()
        failure = folder / _CACHE_FAILURE
        if not folder.exists():
            folder.mkdir(parents=True)
            failure.write_text("crashed, or ran past its timeout")
            lent = Path(asv_runner.__file__).parents[1]
            arguments = [self._root, self._found.name, lent, self._suite_folder]
            command = [sys.executable, _LAUNCHER, "harnesses.asv:fill_cache", *arguments]
            subprocess.run(command, cwd=folder, check=False)
        if not (folder / _CACHE).exists():
            raise Failed(f"its setup_cache {failure.read_text()}")

    def run(self, case: str, work: Callable[[Subject], None]) -> None:
        benchmark, self._found = self._found, None  # so that its data goes with the visit
        with tempfile.TemporaryDirectory(dir=self._job["scratch"]) as empty:
            os.chdir(empty)
            if benchmark.setup_cache_key:
                os.chdir(self._cache_folder(benchmark))
                benchmark.set_cache(pickle.loads(Path(_CACHE).read_bytes()))
            try:
                _set_up_and_work(benchmark, work, self._suite_folder)
            finally:
                os.chdir(self._suite_folder)

    def _benchmark_named(self, name: str) -> Any:
        from asv_runner.discovery import disc_benchmarks, get_benchmark_from_name

        # Its own module's fault is the case's, and another's is not.
        module = _module_of(self._root, name)
        importlib.import_module(module)
        try:
            benchmark = get_benchmark_from_name(str(self._root), name)
            if benchmark.name == name:
                return benchmark
        except Exception:
            pass  # it may have searched, and met a broken module
        for benchmark in disc_benchmarks(str(self._root), ignore_import_errors=True):
            if benchmark.name == name:
                return benchmark
        raise NoSuchCase(f"{self._root.name} has no benchmark {name}")

    def _cache_folder(self, benchmark: Any = None) -> Path:
        key = f"{self._root} {(benchmark or self._found).setup_cache_key}"
        return Path(self._job["scratch"], hashlib.sha256(key.encode()).hexdigest()[:16])


def _set_up_and_work(benchmark: Any, work: Callable[[Subject], None], suite_folder: Path) -> None:
    from asv_runner.benchmarks.mark import SkipNotImplemented

    is_skipped = benchmark.do_setup()
    try:
        if is_skipped:
            raise Unsupported("its setup or its `skip_params` skips it")
        work(subject_of(benchmark, suite_folder))
    except SkipNotImplemented as reason:
        raise Unsupported(str(reason)) from None
    finally:
        benchmark.do_teardown()


def _root_of(folder: Path) -> Path:
    """Return the package of benchmarks, given that or the folder of asv.conf.json."""
    settings = next(folder.glob("asv.conf.json*"), None)
    if settings:
        named = _FOLDER_IN_SETTINGS.search(settings.read_text(encoding="utf-8-sig"))
        folder /= named[1] if named else "benchmarks"
    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder {folder}")
    root = Path(os.path.abspath(folder))  # noqa: PTH100 (a link may lead out of a private copy)
    if root.name in sys.modules or "." in root.name:
        raise ImportError(f"a package of benchmarks cannot be named {root.name}: rename its folder")
    return root


def _module_of(root: Path, name: str) -> str:
    """Return the innermost module that a benchmark's name begins with."""
    parts = [root.name]
    for part in name.split("."):
        path = root.parent.joinpath(*parts, part)
        if not part.isidentifier() or not (path.is_dir() or path.with_suffix(".py").exists()):
            break
        parts.append(part)
    return ".".join(parts)


def _forget(package: str) -> None:
    for name in list(sys.modules):
        if name.partition(".")[0] == package:
            del sys.modules[name]


def _broken_modules(name: str) -> Iterator[str]:
    try:
        module = importlib.import_module(name)
    except BaseException:
        traceback.print_exc()
        yield name
        return
    for found in pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}."):
        yield from _broken_modules(found.name)
