"""ImageNet from a folder of classes, decoded by Pillow."""

from __future__ import annotations

import math
import os
import random
from pathlib import Path
from typing import Any

from benchmark_ops.worker.frameworks import CROP


class ImageFolder:
    """This rank's share of the job's images, or with `is_whole` all of them."""

    def __init__(self, job: dict[str, Any], side: int, is_whole: bool) -> None:
        folder, rank = Path(job["data"]), job["rank"]
        self._side, self._is_training = side, job["params"]["mode"] != "infer"
        self._files = [
            (f"{folder}/{wnid}/{name}", label)
            for label, wnid in enumerate((folder / "classes.txt").read_text().splitlines())
            if (folder / wnid).is_dir()
            for name in sorted(os.listdir(folder / wnid))  # noqa: PTH208
        ]
        if not is_whole:
            self._files = self._files[rank["number"] % len(self._files) :: len(rank["peers"])]

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        """Return a square of bytes with its channels last, and its label."""
        # Imported here: a supplied interpreter needs them only for real data.
        import numpy as np
        from PIL import Image

        file, label = self._files[index]
        with Image.open(file) as image:
            box = (_random_box if self._is_training else _middle_box)(*image.size)
            square = image.convert("RGB").resize(
                (self._side, self._side), Image.Resampling.BILINEAR, box
            )
        if self._is_training and random.random() < 0.5:
            square = square.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        return np.array(square), label


def _middle_box(width: int, height: int) -> tuple[float, float, float, float]:
    side = min(width, height) * CROP
    return (width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2


def _random_box(width: int, height: int) -> tuple[float, float, float, float]:
    area, aspect = width * height * random.uniform(0.08, 1), (4 / 3) ** random.uniform(-1, 1)
    across, down = min(width, math.sqrt(area * aspect)), min(height, math.sqrt(area / aspect))
    left, top = random.uniform(0, width - across), random.uniform(0, height - down)
    return left, top, min(width, left + across), min(height, top + down)
