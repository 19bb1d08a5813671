"""Makes each image a JPEG that every framework decodes, at the size that was asked for."""

import io
from typing import NamedTuple

from PIL import Image, UnidentifiedImageError

from benchmark_ops.errors import StepFailed
from benchmark_ops.schema.datasets import DatasetSource

MOST_PIXELS = 180_000_000  # about where Pillow refuses to read one
_DEFAULT_QUALITY = 95  # the highest that Pillow advises
_END_OF_JPEG = b"\xff\xd9"


class Example(NamedTuple):
    name: str
    wnid: str
    label: int  # from 0
    jpeg: bytes
    size: tuple[int, int]  # width, height


def prepared(name: str, content: bytes, variant: DatasetSource) -> tuple[bytes, tuple[int, int]]:
    """Return the image as a JPEG, with its width and height.

    A sound JPEG passes untouched. ImageNet's CMYK files, and its one PNG, are encoded again.
    """
    try:
        with Image.open(io.BytesIO(content), formats=["JPEG", "PNG"]) as image:
            size = _wanted_size(image, variant)
            is_plain = image.format == "JPEG" and image.mode in ("RGB", "L")
            is_altered = variant.shorter_side or variant.quality or variant.resize != 1
            if is_altered or not is_plain:
                return _encoded(image, size, variant.quality or _DEFAULT_QUALITY), size
            if not content.endswith(_END_OF_JPEG):  # cut short, or with bytes after its end
                image.load()
            return content, size
    except UnidentifiedImageError:
        raise StepFailed(f"the image {name} cannot be decoded: it is no JPEG or PNG") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise StepFailed(f"the image {name} cannot be decoded: {error}") from None


def _wanted_size(image: Image.Image, variant: DatasetSource) -> tuple[int, int]:
    scale = variant.resize
    if variant.shorter_side:
        scale = variant.shorter_side / min(image.size)
    width = max(1, round(image.width * scale))
    height = max(1, round(image.height * scale))
    if width * height > MOST_PIXELS:
        raise ValueError(f"it would have more than the limit of {MOST_PIXELS:,} pixels")
    return width, height


def _encoded(image: Image.Image, size: tuple[int, int], quality: int) -> bytes:
    image.draft("RGB", size)  # decoding at a half or a quarter is much quicker
    if image.mode != "RGB":
        image = image.convert("RGB")
    jpeg = io.BytesIO()
    image.resize(size, Image.Resampling.BILINEAR).save(jpeg, "JPEG", quality=quality)
    return jpeg.getvalue()
