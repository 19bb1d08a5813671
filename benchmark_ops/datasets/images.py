"""Makes each image a JPEG that every framework decodes, at the size that was asked for."""

import io
from typing import NamedTuple

from PIL import Image, UnidentifiedImageError

from benchmark_ops.errors import StepFailed
from benchmark_ops.schema.datasets import DatasetSource

MOST_PIXELS = 180_000_000  # about where Pillow refuses to read one


class Example(NamedTuple):
    name: str
    wnid: str
    label: int  # from 0
    jpeg: bytes
    size: tuple[int, int]  # width, height


def prepared(name: str, content: bytes, variant: DatasetSource) -> tuple[bytes, tuple[int, int]]:
    """A sound JPEG passes untouched. ImageNet's CMYK files, and its one PNG, are encoded again."""
    try:
        with Image.open(io.BytesIO(content), formats=["JPEG", "PNG"]) as image:
            scale = (
                variant.shorter_side / min(image.size) if variant.shorter_side else variant.resize
            )
            size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
            if size[0] * size[1] > MOST_PIXELS:
                raise ValueError(f"it would have more than the limit of {MOST_PIXELS:,} pixels")
            is_plain = image.format == "JPEG" and image.mode in ("RGB", "L")
            if is_plain and not (variant.shorter_side or variant.quality or scale != 1):
                if not content.endswith(b"\xff\xd9"):  # cut short, or with bytes after its end
                    image.load()
                return content, size
            image.draft("RGB", size)  # decoding at a half or a quarter is much quicker
            pixels = image if image.mode == "RGB" else image.convert("RGB")
            encoded = io.BytesIO()
            pixels.resize(size, Image.Resampling.BILINEAR).save(
                encoded, "JPEG", quality=variant.quality or 95
            )
            return encoded.getvalue(), size
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        why = "it is no JPEG or PNG" if isinstance(error, UnidentifiedImageError) else error
        raise StepFailed(f"the image {name} cannot be decoded: {why}") from None
