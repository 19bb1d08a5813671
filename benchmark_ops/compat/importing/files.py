"""Finds result files, and has each read by its tool's reader."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from benchmark_ops.compat.aws import old_results as aws
from benchmark_ops.compat.benchmarker import old_results as benchmarker
from benchmark_ops.compat.documents import first_fault, parse_json, read_text
from benchmark_ops.compat.old_results import DEEPEST, OldResult
from benchmark_ops.compat.opperf import markdown
from benchmark_ops.compat.opperf import old_results as opperf
from benchmark_ops.compat.p3 import old_results as p3
from benchmark_ops.compat.perfzero import old_results as perfzero

LARGEST_MIB = 128
_ENDINGS = (".json", ".md", ".bz2")
# AWS's is last, since any flat object of numbers looks like it.
_READERS = (perfzero, p3, benchmarker, opperf, aws)


def files_in(paths: list[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it was asked for by name. A folder may hold other things too."""
    for path in paths:
        if not path.is_dir():
            yield path, True
            continue
        for file in sorted(path.rglob("*")):
            is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if file.suffix.lower() in _ENDINGS and not is_hidden and file.is_file():
                yield file, False


def read(file: Path) -> list[OldResult] | None:
    """None if it is no tool's result file."""
    document = _document(read_text(file, LARGEST_MIB), file)
    try:
        readings = (reader.results_in(document, file) for reader in _READERS)
        return next((results for results in readings if results is not None), None)
    except ValidationError as error:  # a value that no result can hold
        raise first_fault(error, file) from None


def _document(text: str, file: Path) -> Any:
    is_named_json = ".json" in file.name.lower()
    if ".md" in map(str.lower, file.suffixes) or not text.lstrip().startswith(("{", "[")):
        table = markdown.document_in(text, file)
        if table or not is_named_json:
            return table
    return parse_json(text, file, DEEPEST)
