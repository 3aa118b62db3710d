import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from phasewatch.drivers import images

SCENE = np.random.default_rng(0).integers(20, 230, (48, 64)).astype(np.uint8)
WIDE = SCENE.astype(np.uint16) * 16
BLACK = np.zeros_like(SCENE)
REVERSING = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))


def tiff(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()


def saved(image, kind, **options):
    buffer = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(buffer, kind, **options)
    return buffer.getvalue()


def reversed_palette():
    image = Image.frombytes("P", SCENE.shape[::-1], (255 - SCENE).tobytes())
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    return image


def with_thumbnail():
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        writer.write(SCENE, metadata=None)
        writer.write(SCENE[::2, ::2], metadata=None)
    return buffer.getvalue()


FORMS = {
    "8-bit TIFF": tiff(SCENE),
    "12 in 16 bits, LZW, big-endian": tiff(WIDE, compression="lzw", byteorder=">"),
    "float TIFF": tiff(SCENE / np.float32(255)),
    "signed TIFF": tiff(SCENE.astype(np.int16) - 100),
    "white-is-zero TIFF": tiff(255 - SCENE, photometric="miniswhite"),
    "palette TIFF": tiff(255 - SCENE, photometric="palette", colormap=REVERSING),
    "planar RGB TIFF": tiff(np.stack([SCENE] * 3), photometric="rgb", planarconfig="separate"),
    "TIFF with a thumbnail": with_thumbnail(),
    "16-bit PNG": saved(WIDE, "PNG"),
    "16-bit colour PNG": imagecodecs.png_encode(np.dstack([WIDE // 16] * 3)),
    "RGBA PNG": saved(np.dstack([SCENE] * 3 + [BLACK + 255]), "PNG"),
    "grey and alpha PNG": saved(np.dstack([SCENE, BLACK + 255]), "PNG"),
    "blue only": saved(np.dstack([BLACK, BLACK, SCENE]), "PNG"),
    "tinted": saved(np.dstack([SCENE, SCENE // 2 + 100, SCENE]), "PNG"),
    "palette PNG": saved(reversed_palette(), "PNG"),
    "BMP": saved(SCENE, "BMP"),
    "JPEG": saved(SCENE, "JPEG", quality=98),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_scene_gives_its_pixels(form):
    pixels = images.decode(FORMS[form])
    assert pixels.shape == SCENE.shape
    assert pixels.dtype.isnative
    assert np.corrcoef(pixels.ravel(), SCENE.ravel())[0, 1] > 0.999


@pytest.mark.parametrize("form", FORMS)
def test_a_truncated_file_is_never_read(form):
    with pytest.raises(images.UnreadableImage, match="corrupt"):
        images.decode(FORMS[form][: len(FORMS[form]) // 2])


@pytest.mark.parametrize("form", FORMS)
def test_only_a_preallocated_file_may_be_unfinished(form):
    content = FORMS[form]
    assert not images.may_be_unfinished(content)
    assert images.may_be_unfinished(content[: len(content) // 2].ljust(len(content), b"\0"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"not an image at all", "not a TIFF, PNG, JPEG or BMP"),
        (b"II*\0" + bytes(100), "corrupt"),
        (tiff(np.stack([SCENE] * 5)), "stack"),
        (tiff(np.stack([SCENE] * 3), imagej=True), "stack"),
        (tiff(np.full((40, 40), np.nan, np.float32)), "not numbers"),
        (tiff(SCENE[:8]), "below the limit"),
        (saved(Image.new("1", (20_000, 20_000)), "PNG"), "above the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(content, cause):
    with pytest.raises(images.UnreadableImage, match=cause):
        images.decode(content)
