"""The stored values of tonight's series, in tonight's units."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchmark_ops.digests import short_digest
from benchmark_ops.metrics.units import factor, parse
from benchmark_ops.records import Change, Metric, ProfiledResult, Summary
from benchmark_ops.regressions.history import History, Night, is_judged
from benchmark_ops.storage.rows import series_of

_PLAIN_LENGTH = 16
_SUFFIX_LENGTH = 8
_NO_ROW = -1


def plain_id(series: str) -> str:
    """Return the id without the suffix that a change of unit gave it."""
    return series[:_PLAIN_LENGTH]


@dataclass(frozen=True)
class Series:
    """One metric of one of tonight's results. Each array has an entry for each earlier night."""

    id: str
    result: ProfiledResult
    name: str
    stored: NDArray[np.float64]  # in each night's own unit, or NaN
    software: NDArray[np.float64]  # likewise, its `software_value`
    errors: NDArray[np.float64]  # likewise, the standard error of its trials
    has_method: NDArray[np.bool_]  # whether the night judged it
    factors: NDArray[np.float64]  # to tonight's unit, or NaN
    night_of: dict[str, int]  # by run id
    former_unit: str | None  # in words, if a change of unit begins the series tonight

    @property
    def metric(self) -> Metric:
        return self.result.metrics[self.name]

    def values(self) -> NDArray[np.float64]:
        """Return each night's value in tonight's unit, or NaN if it has none to compare with."""
        values = self.stored * self.factors
        if self.metric.is_positive:
            values[values <= 0] = np.nan
        return values

    def set_aside(self) -> NDArray[np.bool_]:
        """Return which nights were left unjudged, as in a quarantine, once judging had begun."""
        has_software = ~np.isnan(self.software)
        has_begun = np.logical_or.accumulate(has_software)
        set_aside: NDArray[np.bool_] = has_begun & ~has_software & ~self.has_method
        return set_aside

    def is_mistaken(self, change: Change) -> bool:
        """Return whether a change in this series rests on a broken value, or on two units."""
        if change.before is None or change.after is None:
            return False
        if self.metric.is_positive and min(change.before, change.after) <= 0:
            return True
        night = self.night_of.get(change.last_good_run)
        conversion = factor(self.metric.unit, change.unit)
        if night is None or conversion is None or math.isnan(self.stored[night]):
            return False
        if math.isnan(self.factors[night]):
            return True
        if math.isclose(self.factors[night] * conversion, 1):
            return False
        # The unit changed after the last good night, so `before` shows whether it was converted.
        unconverted = self.stored[night]
        converted = unconverted * self.factors[night] * conversion
        return bool(abs(change.before - unconverted) < abs(change.before - converted))


def is_tested(series: Series) -> bool:
    metric = series.metric
    return is_judged(series.result) and metric.is_judged and metric.value is not None


def read_series(history: History, tonight: Summary) -> tuple[list[Night], list[Series]]:
    """Return the earlier nights, and a series for each metric of each of tonight's results."""
    metrics = {
        series_of(tonight.suite, result, name): (result, name)
        for result in tonight.results
        for name in result.metrics
    }
    rows = _StoredRows(history, list(metrics))
    night_of = {night.run_id: index for index, night in enumerate(rows.nights)}
    factors_to = cache(rows.factors_to)
    found = []
    for index, (plain, (result, name)) in enumerate(metrics.items()):
        unit = result.metrics[name].unit
        factors = factors_to(unit)[rows.unit_numbers[index]]
        series_id, former_unit = rows.identify(index, plain, unit, factors)
        series = Series(
            series_id,
            result,
            name,
            stored=rows.values[index],
            software=rows.software[index],
            errors=rows.errors[index],
            has_method=rows.has_method[index],
            factors=factors,
            night_of=night_of,
            former_unit=former_unit,
        )
        found.append(series)
    return rows.nights, found


class _StoredRows:
    """Arrays with a row for each plain id, and a column for each night."""

    def __init__(self, history: History, plain_ids: list[str]) -> None:
        self.nights: list[Night] = []
        self._units: list[str] = []
        wanted = pa.array(plain_ids, pa.string())
        shape = (history.most_nights, len(plain_ids))
        values = np.full(shape, np.nan)
        software = np.full(shape, np.nan)
        errors = np.full(shape, np.nan)
        has_method = np.zeros(shape, bool)
        unit_numbers = np.full(shape, _NO_ROW, np.int32)
        is_plain = np.zeros(shape, bool)
        for night, table in history.metric_tables():
            positions = pc.index_in(
                pc.utf8_slice_codeunits(table["series"], 0, _PLAIN_LENGTH), wanted
            )
            table = table.filter(pc.is_valid(positions))
            cells = (len(self.nights), positions.drop_null().to_numpy())
            values[cells] = table["value"].to_numpy()
            if "software_value" in table.column_names:  # 0.2.0's tables have neither
                software[cells] = table["software_value"].to_numpy()
                has_method[cells] = pc.is_valid(table["judged_by"]).to_numpy()
            if "standard_error" in table.column_names:
                errors[cells] = table["standard_error"].to_numpy()
            unit_numbers[cells] = self._numbered(table["unit"].fill_null(""))
            is_plain[cells] = pc.binary_length(table["series"]).to_numpy() == _PLAIN_LENGTH
            self.nights.append(night)
        count = len(self.nights)
        self.values, self.errors = values[:count].T, errors[:count].T
        self.software, self.has_method = software[:count].T, has_method[:count].T
        self.unit_numbers = unit_numbers[:count].T
        self._is_plain = is_plain[:count].T

    def factors_to(self, unit: str | None) -> NDArray[np.float64]:
        """Return a factor, or NaN, for each unit number. The last entry is that of `_NO_ROW`."""
        factors = [factor(stored, unit) for stored in self._units]
        return np.array([*factors, None], dtype=np.float64)

    def identify(
        self, index: int, plain: str, unit: str | None, factors: NDArray[np.float64]
    ) -> tuple[str, str | None]:
        """Return the id for values in `unit`; and the unit before, if they begin a new series."""
        nights = np.flatnonzero(self.unit_numbers[index] != _NO_ROW)
        is_plain = self._is_plain[index, nights]
        is_convertible = ~np.isnan(factors[nights])
        has_suffix = (is_convertible & ~is_plain).any()
        # The plain id belongs to the unit of its latest row.
        owns_plain = is_plain.any() and is_convertible[is_plain][-1]
        if not len(nights) or (owns_plain and not has_suffix):
            return plain, None
        suffixed = f"{plain}-{short_digest(parse(unit).base)[:_SUFFIX_LENGTH]}"
        if has_suffix:
            return suffixed, None
        return suffixed, self._units[self.unit_numbers[index, nights[-1]]] or "no unit"

    def _numbered(self, units: pa.ChunkedArray) -> NDArray[np.int32]:
        self._units += [unit for unit in units.unique().to_pylist() if unit not in self._units]
        numbers: NDArray[np.int32] = pc.index_in(
            units, pa.array(self._units, pa.string())
        ).to_numpy()
        return numbers
