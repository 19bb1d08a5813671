"""Finds result files, and has each read by its tool's reader."""

import bz2
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from benchmark_ops.errors import BadInput
from benchmark_ops.interop.aws import old_results as aws
from benchmark_ops.interop.benchmarker import old_results as benchmarker
from benchmark_ops.interop.old_results import OldResult
from benchmark_ops.interop.opperf import markdown
from benchmark_ops.interop.opperf import old_results as opperf
from benchmark_ops.interop.p3 import old_results as p3
from benchmark_ops.interop.perfzero import old_results as perfzero
from benchmark_ops.measure.processes.failures import CaseFailed

LARGEST_MIB = 128
DEEPEST = 32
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
    document = _document(_text(file), file)
    _check_depth(document, file)
    try:
        readings = (reader.results_in(document, file) for reader in _READERS)
        return next((results for results in readings if results is not None), None)
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadInput(f"{file}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    except KeyError as error:
        raise BadInput(f"{file}: {error} is missing") from None
    except (ValueError, TypeError, AttributeError, OverflowError, CaseFailed) as error:
        raise BadInput(
            f"{file}: a value is not of the kind that its tool writes: {error}"
        ) from None


def _text(file: Path) -> str:
    try:
        with bz2.open(file) if file.suffix.lower() == ".bz2" else file.open("rb") as opened:
            content = opened.read((LARGEST_MIB << 20) + 1)
        if len(content) > LARGEST_MIB << 20:
            raise BadInput(f"{file}: it holds more than the limit of {LARGEST_MIB} MiB")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{file}: byte {error.start} is not UTF-8: save it as UTF-8") from None
    except (OSError, EOFError) as error:
        raise BadInput(f"{file}: {getattr(error, 'strerror', None) or error}") from None


def _document(text: str, file: Path) -> Any:
    is_named_json = ".json" in file.name.lower()
    if ".md" in map(str.lower, file.suffixes) or not text.lstrip().startswith(("{", "[")):
        table = markdown.document_in(text, file)
        if table or not is_named_json:
            return table
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise BadInput(f"{file}:{error.lineno}:{error.colno}: not JSON: {error.msg}") from None
    except ValueError:
        raise BadInput(f"{file}: a number has too many digits") from None
    except RecursionError:
        raise _too_deep(file) from None


def _check_depth(document: Any, file: Path) -> None:
    level = [document]
    for _ in range(DEEPEST + 1):
        level = [
            item
            for value in level
            if isinstance(value, dict | list)
            for item in (value.values() if isinstance(value, dict) else value)
        ]
    if level:
        raise _too_deep(file)


def _too_deep(file: Path) -> BadInput:
    return BadInput(f"{file}: it is nested deeper than the limit of {DEEPEST}")
