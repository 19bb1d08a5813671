"""A case in one environment, ready for its trials."""

from dataclasses import dataclass

from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.measurement import Measurement
from benchmark_ops.measure.processes.trial import Rig
from benchmark_ops.measure.replication import replicate
from benchmark_ops.measure.subjects import Setting, Subject
from benchmark_ops.measure.surroundings import Surroundings


@dataclass(frozen=True)
class Contender:
    bench: Bench
    setting: Setting
    subject: Subject
    rig: Rig
    around: Surroundings

    def measure(self) -> Measurement:
        return replicate(self.subject, self.setting.benchmark, self.rig, self.around.around_trial)
