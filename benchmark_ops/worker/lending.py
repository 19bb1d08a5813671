"""Lets the user's interpreter import one pure-Python package of the tool's, and no other."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder


def lend(package: str, folder: str) -> None:
    sys.meta_path.insert(0, _Lender(package, folder))


class _Lender:
    def __init__(self, package: str, folder: str) -> None:
        self._package, self._folder = package, folder

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != self._package:
            return None
        return PathFinder.find_spec(name, [self._folder])
