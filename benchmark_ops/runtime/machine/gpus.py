"""NVIDIA GPUs, through NVML. It only reads: clocks and modes are never changed."""

import contextlib
import itertools
import os
from collections.abc import Callable
from typing import Any

import pynvml

_POWER_CAP = 0x4
_THROTTLES = {
    _POWER_CAP: "power cap",
    0x8: "hardware slowdown",
    0x20: "heat",
    0x40: "hardware heat",
    0x80: "power brake",
}


def _ask(query: Callable[..., Any], *arguments: object) -> Any:
    """MIG slices and some cards answer "not supported" to some queries, and that is a null."""
    try:
        return query(*arguments)
    except pynvml.NVMLError:
        return None


class Gpu:
    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self.uuid: str = pynvml.nvmlDeviceGetUUID(handle)
        self.name: str = pynvml.nvmlDeviceGetName(handle)
        self.driver: str = pynvml.nvmlSystemGetDriverVersion()

    def read(self) -> dict[str, float | None]:
        handle = self._handle
        busy = _ask(pynvml.nvmlDeviceGetUtilizationRates, handle)
        # The first version of this query counts the driver's own reserve as used.
        memory = _ask(pynvml.nvmlDeviceGetMemoryInfo, handle, pynvml.nvmlMemory_v2)
        milliwatts = _ask(pynvml.nvmlDeviceGetPowerUsage, handle)
        return {
            "utilization": busy and busy.gpu,
            "memory": memory and memory.used,
            "power": milliwatts and milliwatts / 1000,
            "temperature": _ask(
                pynvml.nvmlDeviceGetTemperature, handle, pynvml.NVML_TEMPERATURE_GPU
            ),
            "clock": _ask(pynvml.nvmlDeviceGetClockInfo, handle, pynvml.NVML_CLOCK_SM),
            "memory_clock": _ask(pynvml.nvmlDeviceGetClockInfo, handle, pynvml.NVML_CLOCK_MEM),
            "pcie_generation": _ask(pynvml.nvmlDeviceGetCurrPcieLinkGeneration, handle),
            "pcie_width": _ask(pynvml.nvmlDeviceGetCurrPcieLinkWidth, handle),
        }

    def can_be_shared(self) -> bool:
        return not _ask(pynvml.nvmlDeviceGetComputeMode, self._handle)  # 0 is the default mode

    def capacity(self) -> float | None:
        memory = _ask(pynvml.nvmlDeviceGetMemoryInfo, self._handle, pynvml.nvmlMemory_v2)
        return None if memory is None else float(memory.total)

    def throttled_by(self) -> list[str]:
        """Idling, clocks that an administrator has set, and the ordinary power cap are not."""
        reasons = _ask(pynvml.nvmlDeviceGetCurrentClocksEventReasons, self._handle) or 0
        if not self._has_lowered_power_cap():  # any work that fills a card meets its ordinary one
            reasons &= ~_POWER_CAP
        return [name for bit, name in _THROTTLES.items() if reasons & bit]

    def _has_lowered_power_cap(self) -> bool:
        enforced = _ask(pynvml.nvmlDeviceGetEnforcedPowerLimit, self._handle)
        ordinary = _ask(pynvml.nvmlDeviceGetPowerManagementDefaultLimit, self._handle)
        return bool(enforced and ordinary and enforced < ordinary)

    def process_count(self) -> int:
        """Only the count is of use: in a container, NVML's process ids are not ours."""
        return len(_ask(pynvml.nvmlDeviceGetComputeRunningProcesses, self._handle) or [])

    def joules(self) -> float | None:
        millijoules = _ask(pynvml.nvmlDeviceGetTotalEnergyConsumption, self._handle)
        return None if millijoules is None else millijoules / 1000


def visible_gpus() -> list[Gpu]:
    """NVML ignores CUDA_VISIBLE_DEVICES, so it is applied here. Workers are then given UUIDs."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return []
    count = pynvml.nvmlDeviceGetCount()
    cards = [_ask(pynvml.nvmlDeviceGetHandleByIndex, index) for index in range(count)]
    gpus = []
    with contextlib.suppress(pynvml.NVMLError):  # a card that has fallen off the bus
        for card in filter(None, cards):
            gpus += [Gpu(handle) for handle in _slices(card) or [card]]
    if (wanted := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return gpus

    def find(name: str) -> Gpu | None:
        matches = [
            g for n, g in enumerate(gpus) if name == str(n) or (name and g.uuid.startswith(name))
        ]
        return matches[0] if len(matches) == 1 else None

    # As CUDA does, stop at the first entry that names no device.
    found = itertools.takewhile(bool, (find(name.strip()) for name in wanted.split(",")))
    return [gpu for gpu in found if gpu]


def _slices(card: Any) -> list[Any]:
    mode = _ask(pynvml.nvmlDeviceGetMigMode, card)
    if not mode or mode[0] != pynvml.NVML_DEVICE_MIG_ENABLE:
        return []
    places = range(pynvml.nvmlDeviceGetMaxMigDeviceCount(card))
    return list(
        filter(None, (_ask(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, card, n) for n in places))
    )
