"""Keeps a run to one version of its benchmarks' files."""

import logging
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from benchmark_ops.disk.locations import cache_folder, data_root
from benchmark_ops.errors import BadInput, listed
from benchmark_ops.records.runs import Snapshot
from benchmark_ops.regressions.causes.edits import OUTPUTS, SNAPSHOT, edited_files, snapshot_of
from benchmark_ops.runtime.code.folder_index import FolderIndex, States, redirected_files
from benchmark_ops.runtime.code.kept_files import KeptFiles
from benchmark_ops.runtime.code.own_files import Statuses, own_files
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.own_code import code_of

log = logging.getLogger(__name__)


class FileWatch:
    def __init__(self, run: Run) -> None:
        self._run, request = run, run.request
        self._folder = Path(request.folder or Path(request.suite_file).parent)
        self._code = code_of(
            run.suite, run.suite.available_environments, [dict(request.options.overrides)]
        )
        self._index = FolderIndex(self._folder, self._list_files)

    def record(self) -> None:
        """Store the state of the files and keep their content, unless the run has done so."""
        if not self._code.text or self._run.request.code or self._run.exists(SNAPSHOT):
            return
        states = self._index.scan()
        self._index.save(states, self._redirected, generated=())
        snapshot, request = self._snapshot(states), self._run.request
        # An ad hoc run is never a reference, and pods get their files from the store.
        if not request.options.is_ad_hoc and not request.on_cluster:
            inputs = {path: states[path] for path in snapshot.digests}
            KeptFiles(self._run.suite_name).keep(self._folder, inputs)
        self._run.write(SNAPSHOT, snapshot)

    def refuse_edits(self, used: Collection[str] | None) -> States:
        """Return the files' states. Raise `BadInput` if they were edited since the run started."""
        if not self._start:
            return {}
        states = self._index.scan()
        now = self._snapshot(states)
        if not edited_files(self._start, now, used):
            return states
        self._start = snapshot_of(self._run) or self._start  # another process may know more outputs
        edited = edited_files(self._start, now, used)
        if not self._is_under_way():
            # Nothing is mixed yet, and a file that is no code may be another program's log.
            self._add_outputs(self._start.data.keys() & edited)
            edited = edited_files(self._start, now, used)
        if edited:
            raise self._refusal(edited)
        return states

    @contextmanager
    def unedited(self, used: Collection[str] | None) -> Iterator[None]:
        """Raise `BadInput` before or after the body, if the files that it uses were edited."""
        if not self._start:
            yield
            return
        before = self.refuse_edits(used)
        try:
            yield
        finally:
            after = self._index.scan()
            self._learn_outputs(before, after)
        edited = edited_files(self._start, self._snapshot(after), used)
        removed = before.keys() - after.keys()
        cleaned = {path for path in removed if self._is_generated(path, before)}
        self._add_outputs(cleaned)
        if edited := [path for path in edited if path not in cleaned]:
            hint = ". If a benchmark writes such a file, have git ignore it, or delete it once"
            raise self._refusal(edited, hint)

    @cached_property
    def _start(self) -> Snapshot | None:
        return snapshot_of(self._run)

    def _list_files(self) -> Statuses:
        request = self._run.request
        ours = [Path(self._run.store.address), cache_folder(), data_root()]
        files = own_files(self._folder, self._code, ours, is_whole=not request.folder)
        files.pop(Path(request.suite_file).name, None)  # the request holds the suite itself
        return files

    def _learn_outputs(self, before: States, after: States) -> None:
        """Take what changed during a case for its own writes, except for code that was there."""
        assert self._start
        created = after.keys() - before.keys()
        written = set(created)
        for path in before.keys() & after.keys():
            old, new = before[path], after[path]
            is_touched = old.status != new.status or old.digest != new.digest
            if is_touched and (not old.is_code or self._is_generated(path, before)):
                written.add(path)
        self._index.save(after, written, generated=created)
        unknown = written - created - self._start.outputs
        if unexpected := [path for path in sorted(unknown) if not self._is_generated(path, before)]:
            log.warning("taken for output, as it changed during the case: %s", listed(unexpected))
        self._add_outputs(written)

    def _add_outputs(self, paths: set[str]) -> None:
        assert self._start
        new = frozenset(paths - self._start.outputs)
        if not new:
            return
        key = f"{self._run.folder}/{OUTPUTS}/{uuid.uuid4().hex}.json"
        self._run.store.create(key, Snapshot(outputs=new).model_dump_json().encode())
        self._start = self._start.model_copy(update={"outputs": self._start.outputs | new})

    def _is_generated(self, path: str, states: States) -> bool:
        return states[path].is_generated or Path(path).name in self._code.written_names

    @cached_property
    def _redirected(self) -> set[str]:
        return redirected_files(self._folder)

    def _snapshot(self, states: States) -> Snapshot:
        outputs = {path for path, state in states.items() if state.is_output} | self._redirected
        inputs = {path: state for path, state in states.items() if path not in outputs}
        return Snapshot(
            code={path: state.digest for path, state in inputs.items() if state.is_code},
            data={path: state.digest for path, state in inputs.items() if not state.is_code},
            outputs=frozenset(outputs),
        )

    def _is_under_way(self) -> bool:
        folders = (f"{self._run.folder}/{name}" for name in ("results", "comparisons"))
        return any(map(self._run.store.keys, folders))

    def _refusal(self, edited: list[str], hint: str = "") -> BadInput:
        return BadInput(
            f"{listed(edited)} in {self._folder} changed after run {self._run.id} started, and a "
            f"run measures one version: undo the edit and resume the run, or use a new run id{hint}"
        )
