"""Named arrays as bytes, for what is stored: plain data, and the same bytes for the same arrays."""

import json
import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def pack(arrays: Mapping[str, ArrayLike], *, compress: bool = True) -> bytes:
    """Numbers and booleans only. Compressing floats gains little, and costs about 30 ms a megabyte."""
    plain = {name: np.asarray(array) for name, array in arrays.items()}
    heading = json.dumps([[name, array.dtype.str, array.shape] for name, array in plain.items()])
    return zlib.compress(b"".join([heading.encode(), b"\n", *(array.tobytes() for array in plain.values())]), compress)


def unpack(data: bytes) -> dict[str, NDArray[Any]]:
    """The arrays are read-only."""
    content = zlib.decompress(data)
    offset = content.index(b"\n") + 1
    arrays = {}
    for name, dtype, shape in json.loads(content[:offset]):
        arrays[name] = np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return arrays
