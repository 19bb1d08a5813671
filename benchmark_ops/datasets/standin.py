"""A generated stand-in for ImageNet: JPEGs of the real size, with meaningless contents."""

import io

import numpy as np
from PIL import Image

from benchmark_ops.datasets.catalog import Catalog

# Part of the digest. Raise it when the images change, so that their series start anew.
RECIPE = 1
_CLASSES = 1000  # as in ImageNet
_SIZES = [(500, 375), (500, 333), (375, 500), (400, 400)]


class StandIn(Catalog):
    def __init__(self, images: int, split: str) -> None:
        super().__init__()
        self._images, self._split = images, split
        self.classes = [f"n{number:08}" for number in range(min(images, _CLASSES))]

    def __len__(self) -> int:
        return self._images

    def describe(self, number: int) -> tuple[str, str]:
        wnid = self.classes[number % _CLASSES]
        return f"{wnid}_{number}.JPEG", wnid

    def read(self, number: int) -> bytes:
        """Return smooth colours under grain, which take about 110 kB, as ImageNet's images do."""
        random = np.random.default_rng([number, self._split == "val"])
        width, height = _SIZES[number % len(_SIZES)]
        colours = Image.fromarray(random.integers(40, 216, (6, 8, 3), np.uint8)).resize(
            (width, height)
        )
        grain = random.integers(0, 72, (height, width, 1), np.uint8)
        content = io.BytesIO()
        Image.fromarray(np.asarray(colours) - 36 + grain).save(content, "JPEG", quality=90)
        return content.getvalue()
