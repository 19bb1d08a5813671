"""A folder of benchmarks that were written for asv."""

import re
from collections.abc import Hashable

from benchmark_ops.kinds.harness.benchmark import HarnessBenchmark, PathText
from benchmark_ops.schema.fields import Duration
from benchmark_ops.worker.harnesses.names import asv_function

_TIME = re.compile(r"time(raw)?_|Time(raw)?[A-Z_]")
_PEAK_MEMORY = re.compile(r"peakmem_|PeakMem[A-Z_]")


class AsvBenchmark(HarnessBenchmark):
    KEY = "asv"
    BEFORE_PARAMS = "("
    LENT = ("asv_runner", "pympler")

    asv: PathText
    """A folder of asv benchmarks, or the folder of asv.conf.json."""
    timeout: Duration = 60  # asv's, for a benchmark that sets none

    def process_of(self, name: str, position: int) -> Hashable:
        """A module's timings share one. Its tracked values get another, where no loop has run."""
        if self.starts_cold(name):
            return name
        return name.partition(".")[0], bool(_TIME.match(asv_function(name)))

    def starts_cold(self, name: str) -> bool:
        """A peak is the whole process's, and a fork would not count its parent's libraries."""
        return bool(_PEAK_MEMORY.match(asv_function(name)))


KIND = AsvBenchmark
