"""Checks a form's answers against the suite, and blames the field that is at fault."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmark_ops.airflow.form import comparison_from, options_from
from benchmark_ops.errors import BadInput, suggest
from benchmark_ops.records import Options
from benchmark_ops.suite.builds import as_asked
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.loading import load_suite
from benchmark_ops.suite.selection import select


def checked_options(
    file: Path, answers: Mapping[str, Any], defaults: Mapping[str, Any], compares: bool
) -> Options:
    for key in answers.keys() - defaults.keys():  # Airflow lets these through
        raise BadInput(f"the form has no field {key!r}; {suggest(key, defaults)}")
    suite = load_suite(file)
    # One more field at a time, in the form's order, so the first that fails is the one at fault.
    so_far = dict(defaults)
    for field in defaults:
        if answers[field] == defaults[field] or answers[field] in ("", []):
            continue
        so_far[field] = answers[field]
        try:
            _options(suite, so_far, compares)
        except BadInput as error:
            blamed = f"^({re.escape(suite.name)}: )?(--set |--only |{field} )?"
            cause = re.sub(blamed, "", str(error))
            raise BadInput(f"in the form's field `{field}`: {cause}") from None
    return _options(suite, answers, compares)


def _options(suite: Suite, answers: Mapping[str, Any], compares: bool) -> Options:
    options = comparison_from(answers) if compares else options_from(answers)
    select(as_asked(suite, options), options, suite.name)
    return options
