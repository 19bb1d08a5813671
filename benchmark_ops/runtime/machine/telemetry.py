"""Samples the host and a case's GPUs from outside its trials."""

import os
import statistics
import time
from collections.abc import Callable

import psutil

from benchmark_ops.records import Reading, Telemetry, TelemetrySample
from benchmark_ops.runtime.machine.gpus import Gpu
from benchmark_ops.runtime.machine.rapl import Rapl

INTERVAL_SECONDS = 0.5
MOST_SAMPLES = 2000  # past this, every other one is dropped and the interval doubles


class Monitor:
    def __init__(self, gpus: list[Gpu]) -> None:
        self._gpus, self._rapl = gpus, Rapl()
        self._started, self._interval = time.monotonic(), INTERVAL_SECONDS
        self._samples: list[TelemetrySample] = []
        self._trial = self._strangers = 0
        self._joules_from_power = [0.0] * len(gpus)
        self._last_time, self._last_counters = self._started, _host_counters()
        self.flags: set[str] = set()
        self.peak_gpu_memory: float | None = None  # in this trial, as NVML sees it
        # Returns how many processes the case's server has and their memory, or raises its failure.
        self.sample_server: Callable[[], tuple[int, int]] | None = None

    def begin_trial(self) -> None:
        self._trial += 1
        self._began = time.monotonic(), _others_cpu_time()
        self.peak_gpu_memory = None
        ours = self.sample_server()[0] if self.sample_server else 0
        self._strangers = max([0, *(gpu.process_count() - ours for gpu in self._gpus)])
        if self._strangers:
            self.flags.add("shared")

    def end_trial(self, cpu_time: float) -> None:
        """Threads that spin while they wait can be 100 times slower on cores that they share."""
        seconds = time.monotonic() - self._began[0]
        others = (_others_cpu_time() - self._began[1] - cpu_time) / seconds
        is_full = others + cpu_time / seconds > 0.85 * (os.cpu_count() or 1)
        # A server's CPU time cannot be told from that of others here.
        if (
            not self._gpus
            and not self.sample_server
            and seconds > 0.5
            and others > 0.25
            and is_full
        ):
            self.flags.add("shared: other processes kept the CPUs busy")

    def sample_if_due(self, our_processes: int, their_memory: int = 0) -> None:
        now = time.monotonic()
        elapsed = now - self._last_time
        if elapsed < self._interval:
            return
        if self.sample_server:
            processes, memory = self.sample_server()
            our_processes, their_memory = our_processes + processes, their_memory + memory
        counters = _host_counters()
        rates = {name: (counters[name] - self._last_counters[name]) / elapsed for name in counters}
        self._last_time, self._last_counters = now, counters
        values: dict[str, float | None] = {**rates, "host_memory": psutil.virtual_memory().used}
        values["process_memory"] = their_memory or None
        flags: set[str] = set()
        for number, gpu in enumerate(self._gpus):
            reading = gpu.read()
            values |= {f"gpu{number}_{name}": value for name, value in reading.items()}
            self._joules_from_power[number] += (reading["power"] or 0) * elapsed
            if reading["memory"] is not None:
                self.peak_gpu_memory = max(self.peak_gpu_memory or 0, reading["memory"])
            flags.update(f"throttled: {reason}" for reason in gpu.throttled_by())
            if self._strangers or gpu.process_count() > our_processes:
                flags.add("shared")
        self._rapl.joules()
        self.flags |= flags
        self._keep(
            TelemetrySample(
                seconds=now - self._started,
                trial=self._trial,
                values=values,
                flags=tuple(sorted(flags)),
            )
        )

    def joules(self) -> float | None:
        """A running total for the case's GPUs, or else for the whole host's CPUs and memory."""
        if not self._gpus:
            return self._rapl.joules()
        total = 0.0
        for number, gpu in enumerate(self._gpus):
            if (joules := gpu.joules()) is None:  # a card without a counter
                if (watts := gpu.read()["power"]) is None:
                    return None
                joules = self._joules_from_power[number] + watts * (
                    time.monotonic() - self._last_time
                )
            total += joules
        return total

    def telemetry(self) -> Telemetry:
        return Telemetry(samples=tuple(self._samples))

    def summary(self) -> dict[str, Reading | None]:
        names = self._samples[0].values if self._samples else []
        columns = {
            name: [value for s in self._samples if (value := s.values[name]) is not None]
            for name in names
        }
        return {
            name: Reading(mean=statistics.fmean(values), max=max(values)) if values else None
            for name, values in columns.items()
        }

    def _keep(self, sample: TelemetrySample) -> None:
        self._samples.append(sample)
        if len(self._samples) > MOST_SAMPLES:
            del self._samples[1::2]
            self._interval *= 2


def _others_cpu_time() -> float:
    cpu = psutil.cpu_times()
    return cpu.user + cpu.nice + cpu.system - time.process_time()


def _host_counters() -> dict[str, float]:
    """Their rates are the busy cores, and bytes a second."""
    cpu, disk, network = psutil.cpu_times(), psutil.disk_io_counters(), psutil.net_io_counters()
    return {
        "host_cpus_busy": cpu.user + cpu.nice + cpu.system,
        "disk_read": disk.read_bytes if disk else 0,
        "disk_written": disk.write_bytes if disk else 0,
        "network_received": network.bytes_recv if network else 0,
        "network_sent": network.bytes_sent if network else 0,
    }
