"""Turns a matrix into its combinations, by the rules of GitHub Actions."""

import itertools
import math
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from benchmark_ops.records import Params
from benchmark_ops.schema.fields import Invalid, Param, ParamName, ParamSet, Section, identity


class Matrix(Section):
    """Each other key is a param with a list of values. As in GitHub Actions."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[ParamName, Annotated[list[Param], Field(min_length=1)]]

    include: list[ParamSet] = []
    """Params to add to the combinations that they fit, or else new combinations."""
    exclude: list[ParamSet] = []
    """Combinations to leave out. A part of one is enough."""

    @property
    def axes(self) -> dict[str, list[Any]]:
        return self.__pydantic_extra__


class Grid:
    """A rule is looked up, not tried on each combination, so it costs only what it matches."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix = matrix
        self._positions: dict[str, dict[str, int]] = {}
        for key, values in matrix.axes.items():
            self._positions[key] = {identity(value): at for at, value in enumerate(values)}
            if len(self._positions[key]) < len(values):
                raise Invalid([key], "a value is listed twice")
        for position, rule in enumerate(matrix.exclude):
            if not rule or not rule.keys() <= matrix.axes.keys():
                axes = ", ".join(matrix.axes) or "it has none"
                raise Invalid(["exclude", position], f"name only the matrix's params ({axes})")
            if not self._count(rule):
                raise Invalid(["exclude", position], "no combination has these values")

    def size(self) -> int:
        """How many combinations there are before `exclude`."""
        added = sum(not self._count(rule) for rule in self._matrix.include)
        return max(1, self._count({}) + added)

    def bytes(self) -> int:
        """About how long all the combinations are as JSON, before `exclude`."""
        cells = self._count({})
        axes = (
            cells * len(key) + cells * sum(map(len, values)) // len(values)
            for key, values in self._positions.items()
        )
        rules = (max(1, self._count(rule)) * len(identity(rule)) for rule in self._matrix.include)
        return sum(axes) + sum(rules)

    def rule_matches(self) -> int:
        return sum(map(self._count, self._matrix.include + self._matrix.exclude))

    def combinations(self) -> list[Params]:
        axes = self._matrix.axes
        if not axes:
            return list(self._matrix.include) or [{}]
        cells: dict[tuple[int, ...], Params] = {
            cell: {key: axes[key][at] for key, at in zip(axes, cell, strict=True)}
            for cell in self._cells({})
        }
        for rule in self._matrix.exclude:
            for cell in self._cells(rule):
                cells.pop(cell, None)
        added = []
        for rule in self._matrix.include:
            fitting = [cells[cell] for cell in self._cells(rule) if cell in cells]
            for combination in fitting:
                combination.update(rule)
            if not fitting:
                added.append(rule)
        return [*cells.values(), *added]

    def _choices(self, rule: Params) -> Iterator[range]:
        for key, positions in self._positions.items():
            if key not in rule:
                yield range(len(positions))
            else:
                at = positions.get(identity(rule[key]))
                yield range(0) if at is None else range(at, at + 1)

    def _cells(self, rule: Params) -> Iterator[tuple[int, ...]]:
        return itertools.product(*self._choices(rule))

    def _count(self, rule: Params) -> int:
        return math.prod(map(len, self._choices(rule))) if self._positions else 0
