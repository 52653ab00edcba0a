"""Pictures that a table names, as small copies. Only pixels are passed on, so no other file's contents can leak."""

import io
from pathlib import Path

import numpy as np

MEDIA_TYPE = "image/webp"
FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF")  # for others Pillow may run a program
IN_PAGE, LIVE = 224, 640  # pixels on the longer side
TINY_SIDE = 64  # up to here every pixel counts


def small_copy(path: Path, side: int) -> bytes | None:
    """None if the file is missing, or is no picture."""
    from PIL import Image, ImageOps  # most tables have no pictures

    try:
        if not path.is_file():  # a pipe would never end
            return None
        with Image.open(path, formats=FORMATS) as opened:
            opened.draft("RGB", (side, side))
            picture = ImageOps.exif_transpose(opened)
        if picture.mode.startswith(("I", "F")):  # converting would clip all above 255
            values = np.asarray(picture, dtype=float)
            picture = Image.fromarray((255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8))
        picture = picture.convert("RGBA")
        picture.thumbnail((side, side))
        picture.save(copy := io.BytesIO(), "WEBP", quality=70, method=2, lossless=max(picture.size) <= TINY_SIDE)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return copy.getvalue()
