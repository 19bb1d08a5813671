"""Chooses the benchmark and the environment of a result whose own tool knew neither."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmark_ops.compat.base import OldResult
from benchmark_ops.compat.importing.live_suite import LiveSuite
from benchmark_ops.errors import BadInput, listed
from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.schema.fields import identity

Files = dict[Path, list[OldResult]]


class Names(NamedTuple):
    benchmark: str
    environment: str
    is_joined: bool = True  # false if the suite was not known to have such a benchmark


class Joiner:
    """`benchmark` and `environment` are those of the command line."""

    def __init__(
        self, files: Files, live: LiveSuite | None, benchmark: str | None, environment: str | None
    ) -> None:
        self._benchmark, self._environment = benchmark, environment
        self._known = live.suite.benchmarks_by_name if live and live.suite else {}
        self._owners = defaultdict(list)  # by a case's params
        for case in live.cases if live else ():
            self._owners[identity(case.params)].append(case.benchmark)
        origins = {old.origin for results in files.values() for old in results}
        self._programs = {origin.program for origin in origins if origin and origin.program}
        self.side_by_side = _side_by_side(files)
        if environment and self.side_by_side:
            raise BadInput(
                f"--environment: the files have {listed(sorted(self.side_by_side))}, which "
                "measured the same commits; import each one's files by themselves"
            )

    def names_in(self, file: Path, results: list[OldResult]) -> list[Names]:
        votes = Counter(name for old in results for name in self._owners_of(old))
        names = []
        for old in results:
            name = self._benchmark_of(old, votes, file)
            environment = self._environment_of(old, self._known.get(name), file)
            is_expected = bool(_kind_of(old) or self._known)
            names.append(Names(name, environment, name in self._known or not is_expected))
        return names

    def _of_its_kind(self, old: OldResult) -> list[str]:
        return [name for name, known in self._known.items() if _kind_of(old) == known.KEY]

    def _owners_of(self, old: OldResult) -> list[str]:
        owners = self._owners.get(identity(old.result.params), ())
        return [name for name in self._of_its_kind(old) if name in owners]

    def _benchmark_of(self, old: OldResult, votes: Counter[str], file: Path) -> str:
        if not _kind_of(old):
            return old.result.benchmark
        if self._benchmark:
            return self._benchmark
        candidates = self._of_its_kind(old)
        if not candidates:
            return old.result.benchmark
        program = old.origin and old.origin.program
        best = [name for name in candidates if program and self._program_of(name) == program]
        if not best and program and len(self._programs) > 1:
            cause = f"the files are of several programs, and no benchmark runs {program}"
            raise BadInput(f"{file}: {cause}; import each one's files with --benchmark")
        candidates = best or candidates
        best = [name for name in self._owners_of(old) if name in candidates]
        if not best:  # a case that the suite no longer has goes with the others of its file
            most = max(votes[name] for name in candidates)
            best = [name for name in candidates if votes[name] == most]
        if len(best) > 1:
            raise BadInput(f"{file}: it may be of {listed(best)}; choose one with --benchmark")
        return best[0]

    def _program_of(self, name: str) -> str:
        benchmark = self._known[name]
        return Path(getattr(benchmark, benchmark.KEY)).name

    def _environment_of(self, old: OldResult, known: Benchmark | None, file: Path) -> str:
        origin = old.origin
        if not origin or origin.has_environment:
            return old.result.environment
        if self._environment:
            return self._environment
        own = origin.environment
        if own and (own in self.side_by_side or (known and own in known.environment)):
            return own
        if not known:
            return old.result.environment
        if len(known.environment) > 1:
            choices = f"{known.name} runs in {listed(known.environment)}"
            raise BadInput(f"{file}: {choices}; choose one with --environment")
        return known.environment[0]


def _kind_of(old: OldResult) -> str | None:
    return old.origin.kind if old.origin else None


def _side_by_side(files: Files) -> set[str]:
    """Return the tool's environments that share a commit. Others only followed one another."""
    environments = defaultdict(set)
    for results in files.values():
        for old in results:
            if old.origin and old.origin.environment:
                moment = old.origin.commit or (old.started and old.started.date())
                environments[old.result.id, old.hardware, moment].add(old.origin.environment)
    return {name for names in environments.values() if len(names) > 1 for name in names}
