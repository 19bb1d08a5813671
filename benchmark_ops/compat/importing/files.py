"""Finds result files, and has each read by its importer."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from benchmark_ops.compat.base import DEEPEST, LARGEST_MIB, OldResult
from benchmark_ops.compat.documents import first_fault, looks_like_json, parse_json, read_text
from benchmark_ops.compat.registry import importers
from benchmark_ops.schema.fields import Identifier

_SUITE_NAME = TypeAdapter(Identifier)


def files_in(paths: list[Path]) -> Iterator[tuple[Path, bool]]:
    """Yield each file, and whether it was asked for by name. A folder may hold other things too."""
    suffixes = {".json", ".bz2"} | _other_suffixes()
    for path in paths:
        if not path.is_dir():
            yield path, True
            continue
        for file in sorted(path.rglob("*")):
            is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if file.suffix.lower() in suffixes and not is_hidden and file.is_file():
                yield file, False


def read(file: Path) -> list[OldResult] | None:
    """Return the file's results, or None if no importer knows its format."""
    text = read_text(file, LARGEST_MIB)
    try:
        results = _results_in(text, file)
        for name in {old.suite for old in results or ()}:
            _SUITE_NAME.validate_python(name)  # it becomes a folder of the store
        return results
    except ValidationError as error:  # a value that no result can hold
        raise first_fault(error, file) from None


def _results_in(text: str, file: Path) -> list[OldResult] | None:
    for importer in importers():
        if importer.document_in:
            document = importer.document_in(text, file)
            if document is not None:
                return importer.results_in(document, file)
    if not _is_json(text, file):
        return None
    document = parse_json(text, file, DEEPEST)
    for importer in importers():
        results = importer.results_in(document, file)
        if results is not None:
            return results
    return None


def _is_json(text: str, file: Path) -> bool:
    """Return whether it is meant as JSON. A README, for one, may begin with a bracket too."""
    suffixes = {suffix.lower() for suffix in file.suffixes}
    if ".json" in suffixes:
        return True
    return looks_like_json(text) and suffixes.isdisjoint(_other_suffixes())


def _other_suffixes() -> set[str]:
    """Return the suffixes of the formats that are not JSON."""
    return {suffix for importer in importers() for suffix in importer.suffixes}
