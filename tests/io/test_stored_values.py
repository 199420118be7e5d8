"""Whatever the format, depth, byte order or compression, masks and bands keep their values."""

import os
import struct
import zlib

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from csp_iu import parse_knowledge
from csp_iu.io.images import read_bands, read_image
from csp_iu.io.masks import read_mask

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

CASES = 25 * int(os.environ.get("CSP_IU_SEEDS", 1))
DTYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8")
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def draw(random, dtype, bits=None, bands=1):
    """(H, W, B) pixels of four values from all over the range, or of all that there are."""
    dtype = np.dtype(dtype)
    bits = bits or min(8 * dtype.itemsize, 24)
    low = 0 if dtype.kind in "ub" else -(2 ** (bits - 1))
    values = low + random.choice(2**bits, min(4, 2**bits), replace=False)
    shape = (*random.integers(18, 40, 2), bands)
    return random.choice(values, shape).astype(dtype)


def by_tifffile(random, path):
    dtype, bands = pick(random, "?", "u8", *DTYPES), pick(random, 1, 1, 3, 5)
    pixels = draw(random, dtype, 1, 1) if dtype == "?" else draw(random, dtype, bands=bands)
    is_planar = pixels.shape[2] > 1 and pick(random, True, False)
    compression = pick(random, None, "lzw", "zlib", "zstd", "packbits", "lzma")
    may_predict = compression not in (None, "packbits") and dtype not in ("?", "u8")
    tifffile.imwrite(
        path,
        np.moveaxis(pixels, -1, 0) if is_planar else pixels.squeeze(),
        byteorder=pick(random, "<", ">"),
        bigtiff=pick(random, True, False),
        compression=compression,
        predictor=may_predict and pick(random, True, False),
        photometric=pick(random, "minisblack", "miniswhite"),
        planarconfig="separate" if is_planar else "contig" if pixels.shape[2] > 1 else None,
        tile=pick(random, None, (16, 16)),
    )
    return pixels


def by_gdal(path, driver, pixels, **options):
    height, width, count = pixels.shape
    with rasterio.open(
        path, "w", driver, width, height, count, dtype=pixels.dtype, **options
    ) as file:
        file.write(np.moveaxis(pixels, -1, 0))
    return pixels


def gdal_tiff(random, path):
    dtype, bits = pick(
        random, ("u1", 1), ("u1", 2), ("u1", 4), ("u2", 12), *((d, 0) for d in DTYPES)
    )
    options = pick(random, {}, PLACE) | ({"nbits": bits} if bits else {})
    options |= {
        "endianness": pick(random, "LITTLE", "BIG"),
        "compress": pick(random, "none", "lzw", "deflate", "zstd", "packbits"),
        "photometric": pick(random, "MINISBLACK", "MINISWHITE"),
        "interleave": pick(random, "pixel", "band"),
    }
    return by_gdal(path, "GTiff", draw(random, dtype, bits, pick(random, 1, 1, 2)), **options)


def jpeg_2000(random, path):
    dtype, bits = pick(random, ("u1", 4), ("u1", 8), ("u2", 12), ("u2", 15), ("u2", 16), ("i2", 16))
    options = {"nbits": bits, "reversible": "YES", "quality": 100} | pick(random, {}, PLACE)
    return by_gdal(path, "JP2OpenJPEG", draw(random, dtype, bits), codec="JP2", **options)


def erdas(random, path):
    pixels = draw(random, pick(random, "u1", "u2", "i2", "i4", "f4"), bands=pick(random, 1, 4))
    return by_gdal(path, "HFA", pixels, compressed=pick(random, "YES", "NO"), **PLACE)


def envi(random, path):
    dtype, code = pick(random, ("u1", 1), ("i2", 2), ("i4", 3), ("f4", 4), ("u2", 12))
    pixels, order = draw(random, dtype, bands=pick(random, 1, 3)), pick(random, 0, 1)
    layout, axes = pick(random, ("bsq", (2, 0, 1)), ("bil", (0, 2, 1)), ("bip", (0, 1, 2)))
    path.write_bytes(pixels.transpose(axes).astype("<>"[order] + dtype).tobytes())
    lines, samples, bands = pixels.shape
    path.with_suffix(".hdr").write_text(
        f"ENVI\nsamples = {samples}\nlines = {lines}\nbands = {bands}\n"
        f"data type = {code}\ninterleave = {layout}\nbyte order = {order}\n"
    )
    return pixels


def vrt(random, path):
    pixels = gdal_tiff(random, source := path.with_name(f"{path.stem}-source.tif"))
    rasterio.shutil.copy(source, path, driver="VRT")
    return pixels


def png(random, path):
    bits, bands = pick(random, (1, 1), (2, 1), (4, 1), (8, 1), (16, 1), (8, 3), (16, 3))
    pixels = draw(random, "u2" if bits == 16 else "u1", bits, bands)
    digits = pixels[..., None] >> np.arange(bits)[::-1] & 1
    rows = b"".join(b"\0" + np.packbits(row.ravel()).tobytes() for row in digits)
    header = struct.pack(">IIBBBBB", *pixels.shape[1::-1], bits, 2 * (bands > 1), 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    framed = ((len(each) - 4).to_bytes(4) + each + zlib.crc32(each).to_bytes(4) for each in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return pixels


def netpbm(random, path):
    bits, is_text = pick(random, 2, 8, 10, 16), pick(random, True, False)
    pixels = draw(random, "u2" if bits > 8 else "u1", bits)
    header = f"P{2 if is_text else 5}\n{pixels.shape[1]} {pixels.shape[0]}\n{2**bits - 1}\n"
    text = " ".join(map(str, pixels.ravel())).encode()
    binary = pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()
    path.write_bytes(header.encode() + (text if is_text else binary))
    return pixels


def by_pillow(random, path):
    pixels = draw(random, "u1")
    kind, options = pick(
        random,
        ("BMP", {}),
        ("GIF", {}),
        ("WEBP", {"lossless": True}),
        ("TIFF", {"compression": "tiff_lzw"}),
    )
    Image.fromarray(pixels[..., 0]).save(path, kind, **options)
    return pixels


def by_numpy(random, path):
    pixels = draw(random, pick(random, "<", ">") + pick(random, *DTYPES), bands=pick(random, 1, 5))
    with path.open("wb") as file:
        pick(random, np.save, np.savez_compressed)(
            file, pick(random, np.array, np.asfortranarray)(pixels)
        )
    return pixels


@pytest.mark.parametrize(
    "write", [by_tifffile, gdal_tiff, jpeg_2000, erdas, envi, vrt, png, netpbm, by_pillow, by_numpy]
)
def test_stored_values_come_back(tmp_path, write):
    masks = 0
    for seed in range(CASES):
        path = tmp_path / f"{seed}.{'gif' if write is by_pillow else 'img'}"
        pixels = write(np.random.default_rng(seed), path)
        if pixels.shape[2] > 1:
            image = read_image(path).named([f"b{band}" for band in range(pixels.shape[2])])
            assert_array_equal(image.pixels, pixels, f"{seed=}")
            assert image.valid is None
            continue
        assert_array_equal(read_bands({"b": path}).pixels, pixels, f"{seed=}")
        values, positions = np.unique(pixels[..., 0], return_inverse=True)
        labels = {f"v{at}": int(value) for at, value in enumerate(values)}
        mask = read_mask(path, parse_knowledge(f"labels: {labels}"))
        assert_array_equal(mask.labels, positions, f"{seed=}")
        masks += 1
    assert masks >= 5
