"""What this machine is, and how much of it is ours."""

import contextlib
import functools
import os
import platform
import re
from pathlib import Path

import psutil

from benchmark_ops.records import Hardware
from benchmark_ops.runtime.machine.gpus import Gpu


def describe_hardware(gpus: list[Gpu]) -> Hardware:
    cpu, cpus, names = _cpu_model(), cpu_quota(), tuple(gpu.name for gpu in gpus)
    return Hardware(
        kind=f"{len(gpus)} × {' + '.join(sorted(set(names)))}" if gpus else f"{cpus:g} × {cpu}",
        cpu=cpu,
        cpus=cpus,
        memory=psutil.virtual_memory().total,
        gpus=names,
        driver=gpus[0].driver if gpus else None,
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
    )


def node_name() -> str:
    """A pod's host name is the pod's own, so it is told its node."""
    return os.environ.get("BENCHMARK_OPS_NODE") or platform.node()


def cpu_quota(cgroup: Path = Path("/sys/fs/cgroup")) -> float:
    """The CPUs that we may use, which in a container is fewer than the machine has."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [float(cpus or 1)]
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # v2, v1
        with contextlib.suppress(FileNotFoundError):
            quota, period = " ".join((cgroup / name).read_text() for name in files).split()
            if quota not in ("max", "-1"):
                limits.append(int(quota) / int(period))
    return min(limits)


def default_threads() -> int:
    """One a core, within the quota. Frameworks count the host's cores, and get throttled."""
    return max(1, min(int(cpu_quota()), psutil.cpu_count(logical=False) or 1))


def memory_to_fill(declared: str | None, cgroup: Path = Path("/sys/fs/cgroup")) -> float:
    """What a trial may safely take of the host's memory. `declared` is such as 8Gi."""
    memory = psutil.virtual_memory()
    limits = [float(memory.total), memory.available * 1.15]
    if declared:
        number, unit = declared.rstrip("MGTi"), declared.lstrip("0123456789.")
        limits.append(float(number) * (1024 if "i" in unit else 1000) ** (" KMGT".index(unit[0])))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # v2, v1
        with contextlib.suppress(FileNotFoundError, ValueError):
            limits.append(float((cgroup / name).read_text()))
    return 0.8 * min(limits)


def out_of_memory_kills() -> int:
    """How many processes the kernel has killed for memory, on the machine or in any cgroup."""
    found = re.search(r"^oom_kill (\d+)", _proc("vmstat"), re.MULTILINE)
    return int(found[1]) if found else 0


@functools.cache
def _cpu_model() -> str:
    found = re.search(r"^model name\s*: (.+)", _proc("cpuinfo"), re.MULTILINE)
    return found[1] if found else platform.processor() or platform.machine()


def _proc(name: str) -> str:
    return Path("/proc", name).read_text() if psutil.LINUX else ""
