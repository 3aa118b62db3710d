"""Telling files apart without opening them."""

import os

from phasewatch.drivers.protocol import Stamp

IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")


def stamp_of(status: os.stat_result) -> Stamp:
    # A wild date, such as Windows' zero in 1601, must still fit in 64 bits.
    return Stamp(status.st_size, min(max(status.st_mtime_ns, 0), 2**62))


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~", "$RECYCLE"))


def why_not_an_image(name: str) -> str | None:
    if is_hidden(name):
        return "a hidden or temporary file"
    if not name.lower().endswith(IMAGE_SUFFIXES):
        return "not a TIFF, PNG, JPEG or BMP file"
    return None
