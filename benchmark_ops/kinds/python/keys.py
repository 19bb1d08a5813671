"""How a suite names Python code, and PerfZero's options for a class."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from benchmark_ops.schema.fields import AnyCase, Section, Text, check_dotted_name
from benchmark_ops.worker.python.targets import FILTER


def _selector(text: str) -> str:
    if not text.startswith(FILTER):
        if not text.isidentifier():
            raise ValueError(f"{text!r} is neither a method's name nor {FILTER}REGEX")
        return text
    try:
        re.compile(text.removeprefix(FILTER))
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"bad filter: {error}") from None
    return text


def _target(text: str) -> str:
    if found := re.search(f"[.:]{FILTER}", text):
        _selector(text[found.start() + 1 :])
    check_dotted_name(text[: found.start()] if found else text)
    return text


def windows_in(text: str) -> list[tuple[int, int | None]]:
    windows: list[tuple[int, int | None]] = []
    for part in text.split(","):
        if not (found := re.fullmatch(r"\s*(\d{1,7})\s*(?::\s*(\d{1,7})?\s*)?", part)):
            raise ValueError(f"{part!r} is not BEGIN or BEGIN:END, in whole seconds")
        begin, end = int(found[1]), int(found[2]) if found[2] else None
        if end is not None and end <= begin:
            raise ValueError(f"the window {part.strip()} must end after it begins")
        if windows and (windows[-1][1] is None or begin <= windows[-1][1]):
            raise ValueError(f"the window {part.strip()} must begin after the one before has ended")
        windows.append((begin, end))
    return windows


def _windows(text: str) -> str:
    windows_in(text)
    return text


Target = Annotated[str, Field(max_length=2000), AfterValidator(_target)]
Selector = Annotated[str, Field(max_length=2000), AfterValidator(_selector)]


class ClassOptions(Section):
    """For a PerfZero or `tf.test.Benchmark` class."""

    methods: list[Selector] = []
    """Names, or filter:REGEX. By default, all that start with `benchmark`."""
    class_type: Annotated[Literal["perfzero_benchmark", "tf_benchmark"] | None, AnyCase] = None
    """With `tf_benchmark`, the constructor gets the params and nothing else."""
    root_data_dir: Text | None = None
    """By default, the folder of the param `data`, or else the data root."""
    tpu: Text | None = None
    """The name of a TPU that is already running."""
    output_dir: Text | None = None
    """Each trial's folder is made here, and stays."""
    execution_id: Annotated[Text, Field(pattern=r"^\w[\w.:+-]{0,199}$")] | None = None
    """The name of those folders. By default, the time."""
    scratch_url: Text | None = None
    """The constructor's `output_dir` is below this, in place of the trial's folder."""
    profiler_windows: Annotated[Text, AfterValidator(_windows)] | None = None
    """When TensorFlow's profiler is on, as BEGIN:END,… in seconds from the method's start."""
