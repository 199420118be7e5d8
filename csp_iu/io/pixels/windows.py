"""Reading a large raster a window at a time, into one array that need not fit in memory."""

import math
import tempfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.scene.windows import strips

# Past this, pixels lie in a nameless temporary file, and the system keeps what it has room for.
MOST_BYTES_IN_MEMORY = 1_000_000_000
# GDAL would otherwise keep a second copy, in up to a twentieth of the memory.
CACHE_BYTES = 128_000_000


def read_by_windows(file: Any) -> NDArray[Any]:
    """The pixels (H, W, B) of an open rasterio file. Each of its blocks is decoded once."""
    pixels = _allocate((file.height, file.width, file.count), np.dtype(file.dtypes[0]))
    block = file.block_shapes[0][0]
    step = math.ceil(strips(pixels.shape)[0].stop / block) * block
    for top in range(0, file.height, step):
        rows = pixels[top : top + step]
        file.read(window=((top, top + len(rows)), (0, file.width)), out=np.moveaxis(rows, -1, 0))
    return pixels


def _allocate(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    if math.prod(shape) * dtype.itemsize <= MOST_BYTES_IN_MEMORY:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as spill:
        return np.asarray(np.memmap(spill, dtype, "w+", shape=shape))
