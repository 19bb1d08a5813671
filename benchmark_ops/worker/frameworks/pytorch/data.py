"""ImageNet from a folder of classes, through DataLoader."""

from __future__ import annotations

import math
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset, RandomSampler

from benchmark_ops.worker.frameworks import CROP, DEVIATION, MEAN


def image_batches(
    job: dict[str, Any], size: int, side: int, device: str, once: bool
) -> Iterator[Any]:
    params, rank = job["params"], job["rank"]
    images = _ImageFolder(Path(job["data"]), side, is_training=params["mode"] != "infer")
    if not once:
        images.files = images.files[rank["number"] % len(images) :: len(rank["peers"])]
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


class _ImageFolder(Dataset):
    def __init__(self, folder: Path, side: int, is_training: bool) -> None:
        self._side, self._is_training = side, is_training
        self.files = [
            (f"{folder}/{wnid}/{name}", label)
            for label, wnid in enumerate((folder / "classes.txt").read_text().splitlines())
            if (folder / wnid).is_dir()
            for name in sorted(os.listdir(folder / wnid))  # noqa: PTH208
        ]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        # Imported here: a supplied interpreter needs them only for real data.
        import numpy as np
        from PIL import Image

        file, label = self.files[index]
        with Image.open(file) as image:
            box = (_random_box if self._is_training else _middle_box)(*image.size)
            square = image.convert("RGB").resize(
                (self._side, self._side), Image.Resampling.BILINEAR, box
            )
        pixels = torch.from_numpy(np.array(square)).permute(2, 0, 1)
        is_flipped = self._is_training and random.random() < 0.5
        return pixels.flip(2) if is_flipped else pixels.contiguous(), label


def _middle_box(width: int, height: int) -> tuple[float, float, float, float]:
    side = min(width, height) * CROP
    return (width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2


def _random_box(width: int, height: int) -> tuple[float, float, float, float]:
    area, aspect = width * height * random.uniform(0.08, 1), (4 / 3) ** random.uniform(-1, 1)
    across, down = min(width, math.sqrt(area * aspect)), min(height, math.sqrt(area / aspect))
    left, top = random.uniform(0, width - across), random.uniform(0, height - down)
    return left, top, min(width, left + across), min(height, top + down)
