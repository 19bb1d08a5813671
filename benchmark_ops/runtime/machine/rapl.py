"""The CPUs' and memory's energy counters, which Linux lets only root read."""

from pathlib import Path

POWERCAP = Path("/sys/class/powercap")


class Rapl:
    def __init__(self) -> None:
        try:
            # The other domains, such as `core` and `psys`, overlap these.
            self._last = {
                domain: _number(domain / "energy_uj")
                for domain in POWERCAP.glob("intel-rapl:*")
                if (domain / "name").read_text().startswith(("package", "dram"))
            }
        except OSError:
            self._last = {}
        self._microjoules = 0

    def joules(self) -> float | None:
        """A running total. The counters wrap within minutes, so call it more often than that."""
        for domain, last in self._last.items():
            self._last[domain] = now = _number(domain / "energy_uj")
            self._microjoules += (now - last) % _number(domain / "max_energy_range_uj")
        return self._microjoules / 1e6 if self._last else None


def _number(file: Path) -> int:
    return int(file.read_text())
