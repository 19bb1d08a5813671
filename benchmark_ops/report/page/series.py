"""What the page knows about each series, and the changes that it draws on them."""

from typing import Any

from benchmark_ops.metrics import units
from benchmark_ops.metrics.meanings import meaning_of
from benchmark_ops.records import Change, Summary

Series = dict[str, Any]


class Curves:
    """The series as they are drawn. One whose units cannot be converted has a curve for each."""

    def __init__(self, rows: list[dict[str, Any]], summary: Summary) -> None:
        """Take each curve's latest row, the newest first, and the run that the page opens on."""
        self._deciding = {result.id: result.deciding for result in summary.results}
        self._curves: dict[tuple[str, str], Series] = {}
        ids: set[str] = set()
        for row in rows:
            curve = self._described(row)
            if row["series"] in ids:
                curve["series"] = f"{row['series']} {curve['base_unit']}"
            ids.add(row["series"])
            self._curves[row["series"], curve["base_unit"]] = curve

    def as_list(self) -> list[Series]:
        return list(self._curves.values())

    def drawn(self, change: Change) -> Change:
        """Return the change in the unit of its curve, and with that curve's id."""
        curve = self._curves.get((change.series or "", units.parse(change.unit).base))
        if curve is None:
            return change.model_copy(update={"series": None})
        factor = units.factor(change.unit, curve["unit"])
        assert factor is not None
        update = {
            "series": curve["series"],
            "unit": curve["unit"],
            "repeats": tuple(value * factor for value in change.repeats),
            "pairs": tuple((old * factor, new * factor) for old, new in change.pairs),
        }
        levels = change.model_dump(include={"before", "after", "level"}, exclude_none=True)
        update |= {name: value * factor for name, value in levels.items()}
        if change.software:
            update["software"] = tuple(value * factor for value in change.software)
        return change.model_copy(update=update)

    def _described(self, row: dict[str, Any]) -> Series:
        """Return the row with its base unit, and with what 0.2.0 left out of it."""
        curve = {name: value for name, value in row.items() if name != "curve"}
        curve["base_unit"] = units.parse(row["unit"]).base
        if row.get("role") is None:
            curve["role"] = self._unstated_role(row)
        if row.get("is_positive") is None:
            quantity = meaning_of(row["name"], row["unit"]).quantity
            curve["is_positive"] = quantity in ("time", "speed")
        return curve

    def _unstated_role(self, row: dict[str, Any]) -> str:
        if row["name"] in self._deciding.get(row["case_id"], ()):
            return "primary"
        if row["better"]:
            return "watched"
        return "informational"
