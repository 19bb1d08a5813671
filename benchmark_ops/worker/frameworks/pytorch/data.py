"""ImageNet from a folder of classes, through DataLoader."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader, RandomSampler

from benchmark_ops.worker.frameworks import DEVIATION, MEAN
from benchmark_ops.worker.frameworks.image_folder import ImageFolder


def image_batches(
    job: dict[str, Any], size: int, side: int, device: str, once: bool
) -> Iterator[Any]:
    params, images = job["params"], _Tensors(job, side, is_whole=once)
    loader = DataLoader(
        images,
        size,
        # One long epoch, so that no step pays for starting the next.
        sampler=None if once else RandomSampler(images, num_samples=2**40),
        num_workers=params["workers"],
        prefetch_factor=params["prefetch"] if params["workers"] else None,
        # The default depends on the version of Python, and a spawned worker imports PyTorch again.
        multiprocessing_context="fork" if params["workers"] else None,
        pin_memory=device == "cuda",
    )
    mean, deviation = (torch.tensor(it, device=device).view(3, 1, 1) for it in (MEAN, DEVIATION))
    for pixels, labels in loader:
        pixels = pixels.to(device, non_blocking=True)
        yield (pixels - mean).div_(deviation), labels.to(device, non_blocking=True)


class _Tensors(ImageFolder):
    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        pixels, label = super().__getitem__(index)
        return torch.from_numpy(pixels).permute(2, 0, 1).contiguous(), label
