"""What the other tools' commands share: each becomes a suite, and runs like any other."""

import json
import logging
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmark_ops.cli.run import publish_and_judge
from benchmark_ops.errors import BadInput
from benchmark_ops.pipeline.in_order import run_steps
from benchmark_ops.pipeline.publish import publish_run
from benchmark_ops.pipeline.start import start
from benchmark_ops.records import Options, Summary
from benchmark_ops.report.progress import show_progress
from benchmark_ops.report.text import printable
from benchmark_ops.schema.yaml_file import Place
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import open_store
from benchmark_ops.storage.warehouse import open_warehouse
from benchmark_ops.suite.loading import check_suite


@contextmanager
def run_translated(
    suite: dict[str, Any],
    where: Callable[[Place], str],
    store: str | None,
    warehouse: str | None,
    options: Options | None = None,
    after_shard: Callable[[Run, int], None] | None = None,
) -> Iterator[tuple[Run, Summary]]:
    """Runs `suite` in the current folder. The body writes the tool's files, before the verdict.

    `where` names the flag, or the file and line, that a place in the suite came from.
    """
    suite = {"confirm_budget": "10m"} | suite  # their users do not expect hours of repeats
    check_suite(suite, where)
    content = _as_yaml(suite)
    opened = open_store(store)
    index = open_warehouse(opened, warehouse)
    if not logging.getLogger("benchmark_ops").handlers:  # a batch of runs keeps one clock
        show_progress(sys.stderr)
    with tempfile.TemporaryDirectory() as private:  # the suite may hold secrets
        file = Path(private, f"{suite['name']}.yaml")
        file.write_text(content, encoding="utf-8")
        run = start(opened, file, options or Options(), folder=Path.cwd())
        try:
            summary = run_steps(run, after_shard=after_shard)
        except (KeyboardInterrupt, SystemExit):
            if run.latest_results():  # it cannot be resumed, so what has finished is published
                publish_run(run)
            raise
        for result in summary.failures:
            print(printable(f"{result.status}: {result.title}: {result.cause}"), file=sys.stderr)
        yield run, summary
        publish_and_judge(run, summary, index)


def _as_yaml(suite: dict[str, Any]) -> str:
    """JSON, with escapes for the characters that YAML refuses or takes as line ends."""
    text = json.dumps(suite, ensure_ascii=False)
    if re.search("[\ud800-\udfff]", text):  # how Python passes on invalid bytes
        raise BadInput("the flags, and the paths that they lead to, must be UTF-8 text")
    return re.sub(r"[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda m: f"\\u{ord(m[0]):04x}", text)


def flag_at(place: Place) -> str:
    """For a tool whose flags have the names of the suite's keys."""
    return f"--{[step for step in place if isinstance(step, str)][-1]}"
