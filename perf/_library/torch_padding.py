"""Makes PyTorch's calls longer by a known factor. A `sitecustomize` calls `install`."""

import sys
import time
from importlib.machinery import PathFinder

from library.costs import COSTS, FUNCTIONS
from library.pace import Pace

FIRST_FACTOR = 1.25  # the first commit is padded too, so that a later one can be faster


def install():
    sys.meta_path.insert(0, _TorchFinder)


class _TorchFinder:
    """Pads PyTorch once it is imported, so that a process that does not need it starts as usual."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "torch":
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_pad(torch):
            execute(torch)
            _pad(torch)

        spec.loader.exec_module = execute_and_pad
        return spec


def _pad(torch):
    for case in COSTS:
        *path, name = FUNCTIONS[case].split(".")
        owner = torch
        for part in path:
            owner = getattr(owner, part)
        setattr(owner, name, _padded(getattr(owner, name), Pace(case)))


def _padded(function, pace):
    is_running = False

    def call(*arguments, **keywords):
        nonlocal is_running
        if is_running:  # a layer of a model, whose time the outermost call pads
            return function(*arguments, **keywords)
        is_running = True
        started = time.thread_time()
        try:
            return function(*arguments, **keywords)
        finally:
            is_running = False
            end = started + (time.thread_time() - started) * FIRST_FACTOR * pace.next_cost()
            while time.thread_time() < end:
                pass

    return call
