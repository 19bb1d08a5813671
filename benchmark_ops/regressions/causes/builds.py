"""What differs between the build that an earlier run measured a case with, and tonight's."""

from functools import cache, lru_cache

from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.records import Difference, Hardware, ProfiledResult
from benchmark_ops.redaction import comparable_variables
from benchmark_ops.regressions.causes.definitions import build_keys
from benchmark_ops.regressions.causes.differences import (
    CARD_VARIABLES,
    PINNED,
    between,
    differences,
    file_edits,
)
from benchmark_ops.regressions.causes.edits import snapshot_of
from benchmark_ops.regressions.history import History
from benchmark_ops.runtime.code.kept_files import KeptFiles
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.definition import Suite

_THREADS = "OMP_NUM_THREADS"  # unless it is given, the tool sets it from the machine's cores
_CACHED_SUITES = 32  # as many as `History` keeps summaries


class BuildChanges:
    """Compares tonight's build with earlier ones. What cases have in common is found once."""

    def __init__(self, history: History, run: Run) -> None:
        self._history, self._run = history, run
        self.suite_of = lru_cache(_CACHED_SUITES)(self._read_suite)
        self._definition_edits = cache(self._find_definition_edits)
        self.keep_files = cache(self._renew_files)
        self._file_edits = cache(self._find_file_edits)
        # By run, benchmark and environment: the last two results, and how their pins differed.
        self._last: dict[tuple[str, str, str], tuple[object, list[Difference]]] = {}

    def between(self, earlier_run: str, result: ProfiledResult) -> list[Difference] | None:
        """Return what differs in the build, or None if that cannot be known."""
        earlier = self._history.summarized(earlier_run).get(result.id)
        if not earlier or not earlier.provenance or not earlier.provenance.python:
            return None
        if not result.provenance or not self.definition(earlier_run, earlier):
            return None
        edits = self.edits(earlier_run, earlier, result)
        return self._pinned(earlier_run, earlier, result) + edits

    def edits(
        self, earlier_run: str, earlier: ProfiledResult, result: ProfiledResult
    ) -> list[Difference]:
        """Return the edits to the benchmark's definition and to its files."""
        edits = list(self._definition_edits(earlier_run, earlier.benchmark, result.benchmark))
        if not self._run.suite.benchmark_of(result).IS_BUILT_IN:
            edits += self._file_edits(earlier_run, result.environment)
        return edits

    def definition(self, earlier_run: str, earlier: ProfiledResult) -> Benchmark | None:
        """Return the benchmark as that run stored it."""
        suite = self.suite_of(earlier_run)
        if not suite:
            return None
        return suite.benchmarks_by_name.get(earlier.benchmark)

    def earlier_variables(
        self, earlier_run: str, earlier: ProfiledResult, result: ProfiledResult
    ) -> dict[str, str | None]:
        """Return the earlier value of each variable of the build that differs, or None if unset."""
        then, now, suite = earlier.provenance, result.provenance, self.suite_of(earlier_run)
        assert then and now and suite
        before, after = comparable_variables(then, now)
        names = [name for name in before | after if before.get(name) != after.get(name)]
        variables = {name: before.get(name) for name in names if name not in CARD_VARIABLES}
        has_same_cores = _cores_of(then.hardware) == _cores_of(now.hardware)
        was_given = _THREADS in suite.available_environments[earlier.environment].env
        if _THREADS in variables and not has_same_cores and not was_given:
            del variables[_THREADS]
            if _THREADS in self._run.suite.available_environments[result.environment].env:
                variables[_THREADS] = None
        return variables

    def _pinned(
        self, earlier_run: str, earlier: ProfiledResult, result: ProfiledResult
    ) -> list[Difference]:
        key = earlier_run, result.benchmark, result.environment
        provenances = earlier.provenance, result.provenance
        if key not in self._last or self._last[key][0] != provenances:
            variables = self.earlier_variables(earlier_run, earlier, result)
            found = [
                difference
                for difference in differences(earlier, result)
                if difference.kind in PINNED
                and (difference.kind != "variable" or difference.name in variables)
            ]
            self._last[key] = provenances, found
        return self._last[key][1]

    def _read_suite(self, run_id: str) -> Suite | None:
        try:
            return self._history.run(run_id).suite
        except (BadInput, StepFailed):  # it was imported, or this version cannot read it
            return None

    def _find_definition_edits(self, run_id: str, old_name: str, name: str) -> list[Difference]:
        suite = self.suite_of(run_id)
        assert suite
        old, new = suite.benchmarks_by_name[old_name], self._run.suite.benchmarks_by_name[name]
        return between("code", build_keys(old, new), build_keys(new, old))

    def _find_file_edits(self, run_id: str, environment: str) -> list[Difference]:
        return file_edits(self._history.run(run_id), self._run, environment)

    def _renew_files(self, run_id: str) -> None:
        """Keep the files of a run that is still a reference from leaving the cache."""
        earlier = self._history.run(run_id)
        if snapshot := snapshot_of(earlier):
            KeptFiles(earlier.suite_name).renew(snapshot.digests.values())


def _cores_of(hardware: Hardware) -> tuple[str, float | None]:
    return hardware.cpu, hardware.cpus
