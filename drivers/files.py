"""Telling files apart without opening them."""

import os

from phasewatch.drivers.protocol import Stamp

IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, status.st_mtime_ns)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~", "$RECYCLE"))


def why_not_an_image(name: str) -> str | None:
    if is_hidden(name):
        return "a hidden or temporary file"
    if not name.lower().endswith(IMAGE_SUFFIXES):
        return "not a TIFF, PNG, JPEG or BMP file"
    return None
