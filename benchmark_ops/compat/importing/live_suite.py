"""The suite that --suite names, whose series the imported results are to continue."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from benchmark_ops.errors import BadInput
from benchmark_ops.pipeline.renaming import renamed_cases
from benchmark_ops.records import Case
from benchmark_ops.regressions.history import History
from benchmark_ops.schema.fields import Identifier, explain
from benchmark_ops.storage.store import Store
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.loading import load_suite


class LiveSuite(NamedTuple):
    name: str
    suite: Suite | None = None  # unless only its name is known
    cases: tuple[Case, ...] = ()  # of its last run
    renamed: dict[str, Case] = {}


def find_live_suite(given: str, store: Store) -> LiveSuite:
    """`given` is a suite's file, or the name of one that has run or is in the current folder."""
    suite = load_suite(Path(given)) if Path(given).is_file() else None
    name = suite.name if suite else _checked_name(given)
    history = History(store, name)
    for run in map(history.run, history.run_ids()):
        if run.exists("plan.json"):  # an imported one has none
            return LiveSuite(name, suite or run.suite, run.plan.cases, renamed_cases(store, name))
    return LiveSuite(name, suite or _in_current_folder(name))


def _checked_name(text: str) -> str:
    if text.lower().endswith((".yaml", ".yml")):
        raise BadInput(f"--suite: there is no file {text}")
    try:
        return str(TypeAdapter(Identifier).validate_python(text))
    except ValidationError as error:
        raise BadInput(f"--suite: {explain(error)[0]}") from None


def _in_current_folder(name: str) -> Suite | None:
    for file in sorted([*Path().glob("*.yaml"), *Path().glob("*.yml")]):
        with suppress(BadInput):  # most such files are no suites
            if (suite := load_suite(file)).name == name:
                return suite
    return None
