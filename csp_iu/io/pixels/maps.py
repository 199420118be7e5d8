"""Maps, through rasterio: with their place on the ground, masks, scales and sidecars."""

import logging
import math
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.assumptions import assumed
from csp_iu.errors import InputError, MissingExtraError
from csp_iu.geodesy import Georeference
from csp_iu.io.paths import reading
from csp_iu.io.pixels.class_names import read_class_names
from csp_iu.io.pixels.sidecars import TIFF_START, VRT_START, header_of, sidecars, vrt_sources
from csp_iu.io.pixels.stored import Stored, check_size, full_palette, levels_of
from csp_iu.scene.raster import COLOURS
from csp_iu.scene.windows import strips

# Past this, pixels lie in a nameless temporary file, and the system keeps what it has room for.
MOST_BYTES_IN_MEMORY = 1_000_000_000

_BANDS_WITH_ALPHA = (2, 4)  # With these, the band that GDAL would call alpha is the last.

# GDAL's drivers for local formats, by the first bytes of a file. Others can open addresses.
_DRIVERS = {
    TIFF_START: "GTiff",
    rb"\x89PNG": "PNG",
    rb"\xff\xd8\xff": "JPEG",
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": "JP2OpenJPEG",
    rb"EHFA_HEADER_TAG": "HFA",
    rb"(?i)\s*ncols\s": "AAIGrid",
    VRT_START: "VRT",
}
_SETTINGS = {
    "GDAL_CACHEMAX": 128_000_000,  # GDAL would keep a second copy, in a twentieth of the memory.
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",  # Listing a large folder for each file is slow.
    "GDAL_TIFF_INTERNAL_MASK": True,
    # A truncated PNG or JPEG would otherwise be read in silence.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",
    # No address is opened, and no code in a VRT is run.
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_VRT_ENABLE_PYTHON": "NO",
}

_log = logging.getLogger(__name__)


def map_driver(path: Path) -> str | None:
    """GDAL's name for the format of this file, if it is one that is read as a map."""
    header = header_of(path)
    if driver := next((name for start, name in _DRIVERS.items() if re.match(start, header)), None):
        return driver
    for each in sidecars(path):
        if each.suffix.lower() == ".hdr":
            return "ENVI" if header_of(each).startswith(b"ENVI") else "EHdr"
    return None


def read_map(path: Path, driver: str) -> Stored:
    with rasterio_session(), _opened(path, driver, set()) as file:
        if driver == "GTiff" and file.subdatasets:
            raise InputError(
                f"this is a stack of {len(file.subdatasets)} pages; save each as a file"
            )
        has_alpha = file.colorinterp[-1].name == "alpha" and file.count > 1
        pixels, gaps = _read_strips(file, file.count - has_alpha)
        scaling = tuple(zip(file.scales, file.offsets, strict=True))
        stored = Stored(
            pixels,
            has_alpha=has_alpha,
            nodata=_nodata(file),
            gaps=gaps,
            scaling=None if set(scaling) == {(1, 0)} else scaling,
            georeference=_georeference(file, path),
            descriptions=_descriptions(file),
            metadata=_metadata(file),
            class_names=read_class_names(path),
        )
        return _with_colours(stored, file)


def read_band_gaps(path: Path) -> Bools:
    """(bands, H, W): where each band of a map lacks a value."""
    with rasterio_session(), _opened(path, map_driver(path) or "GTiff", set()) as file:
        return np.asarray(file.read_masks() == 0)


def write_map(path: Path, stored: Stored) -> None:
    """Write a TIFF, which is a GeoTIFF if `stored` has a georeference."""
    pixels = stored.pixels.astype(_tiff_dtype(stored.pixels.dtype), copy=False)
    height, width, count = pixels.shape
    place, has_data = stored.georeference, stored.has_data()
    # GDAL reports a full disk only in its log, so Python does the writing.
    with rasterio_session() as rasterio, rasterio.MemoryFile() as memory:
        options = dict(stored.metadata.get("options", {}))
        if place is not None:
            options |= {"crs": place.crs, "transform": rasterio.Affine(*place.transform)}
        with memory.open(
            driver="GTiff",
            height=height,
            width=width,
            count=count,
            dtype=pixels.dtype,
            nodata=stored.nodata,
            compress="deflate",
            bigtiff="if_safer",
            alpha="yes" if stored.has_alpha and count in _BANDS_WITH_ALPHA else "no",
            **options,
        ) as file:
            # Few programs but a GIS open a 16-bit TIFF that has a colour table.
            if stored.palette is not None and (place is not None or pixels.dtype == np.uint8):
                file.write_colormap(1, dict(enumerate(map(tuple, stored.palette.tolist()))))
            if stored.has_alpha and count not in _BANDS_WITH_ALPHA:
                file.colorinterp = [*file.colorinterp[:-1], rasterio.enums.ColorInterp.alpha]
            _describe(file, stored)
            file.write(np.moveaxis(pixels, -1, 0))
            if has_data is not None and not are_nodata(pixels[~has_data], stored.nodata).all():
                file.write_mask(has_data)
        path.write_bytes(memory.getbuffer())


def geo_library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise MissingExtraError("A file of polygons", "geo") from None


@contextmanager
def rasterio_session() -> Iterator[Any]:
    import rasterio

    with rasterio.Env(**_SETTINGS), warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        warnings.simplefilter("ignore", rasterio.errors.NodataShadowWarning)
        yield rasterio


@contextmanager
def _opened(path: Path, driver: str, examined: set[Path]) -> Iterator[Any]:
    """Open a map, once all that GDAL may open with it has proved to be local and whole."""
    import rasterio

    examined.add(path.resolve())
    rasters = [each for each in sidecars(path) if each.suffix.lower() in (".msk", ".ovr")]
    for part in (*vrt_sources(path), *rasters):
        if part.resolve() not in examined:
            with reading(part):
                if (own_driver := map_driver(part)) is None:
                    raise InputError(
                        f"{path.name} needs this file, which is in no format that is read"
                    )
                with _opened(part, own_driver, examined):
                    pass
    with path.open("rb") as content, _in_plain_words(rasterio.errors.RasterioIOError):
        # GDAL can only be given names that are UTF-8.
        is_utf8 = not re.search("[\udc80-\udcff]", str(path.absolute()))
        with rasterio.open(path.absolute() if is_utf8 else content, driver=driver) as file:
            overviews = {key.upper(): name for key, name in file.tags(ns="OVERVIEWS").items()}
            if name := overviews.get("OVERVIEW_FILE"):
                raise InputError(f"its metadata points to {name}; save it again as a GeoTIFF")
            if driver in ("ENVI", "EHdr"):
                _require_whole(path, file)
            yield file


@contextmanager
def _in_plain_words(failure: type[Exception]) -> Iterator[None]:
    """GDAL reports a damaged file by the name of the function that stumbled."""
    try:
        yield
    except failure as error:
        problem = (
            "this file, or one that it needs, is cut short or damaged; copy or export it again"
        )
        raise InputError(problem) from error


def _require_whole(path: Path, file: Any) -> None:
    """GDAL gives zeros for the part of a raw file that is missing."""
    header = file.tags(ns="ENVI")
    promised = file.width * file.height * file.count * np.dtype(file.dtypes[0]).itemsize
    promised += int(header.get("header_offset", 0))
    if (size := path.stat().st_size) < promised and header.get("file_compression") != "1":
        raise InputError(f"this file has {size:,} bytes, but its header describes {promised:,}")


def _read_strips(file: Any, bands: int) -> tuple[NDArray[Any], Ints | None]:
    """The pixels (H, W, C), and the gaps in their first `bands`. Each block is decoded once."""
    dtype = np.result_type(*file.dtypes)
    if dtype.kind == "c":
        raise InputError("these pixels are complex numbers; save their amplitude")
    check_size((file.height, file.width, file.count), dtype.itemsize)
    pixels = _allocate((file.height, file.width, file.count), dtype)
    flags = [{flag.name for flag in each} for each in file.mask_flag_enums[:bands]]
    masked = [band for band in range(bands) if not flags[band] & {"all_valid", "alpha"}]
    gaps = np.zeros(file.shape, np.min_scalar_type(bands)) if masked else None
    block = file.block_shapes[0][0]
    step = math.ceil(strips(pixels.shape)[0].stop / block) * block
    for top in range(0, file.height, step):
        rows = pixels[top : top + step]
        window = (top, top + len(rows)), (0, file.width)
        if len(set(file.dtypes)) == 1:
            file.read(window=window, out=np.moveaxis(rows, -1, 0))
        else:
            for band in range(file.count):
                rows[..., band] = file.read(band + 1, window=window)
        for band in masked:
            assert gaps is not None
            lacking = file.read_masks(band + 1, window=window) == 0
            if "nodata" not in flags[band]:  # GDAL lets a mask hide the nodata value.
                lacking |= are_nodata(rows[..., band], file.nodatavals[band])
            gaps[top : top + step] += lacking
    return pixels, gaps


def _allocate(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    if math.prod(shape) * dtype.itemsize <= MOST_BYTES_IN_MEMORY:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as spill:
        return np.asarray(np.memmap(spill, dtype, "w+", shape=shape))


def _descriptions(file: Any) -> tuple[str, ...]:
    """Each band's own or, for colours in an unusual order, its colour."""
    colours = tuple(each.name for each in file.colorinterp)
    if not any(file.descriptions) and colours != COLOURS and sorted(colours) == sorted(COLOURS):
        return colours
    return tuple(each or "" for each in file.descriptions)


def _nodata(file: Any) -> float | tuple[int, ...] | None:
    """A PNG's transparent colour, or the value that all bands share."""
    if file.driver == "PNG" and file.count > 1 and file.nodata is not None:
        return tuple(map(int, file.nodatavals))
    return file.nodata if len(set(map(str, file.nodatavals))) == 1 else None


def are_nodata(values: NDArray[Any], nodata: Any) -> NDArray[Any]:
    if nodata is None:
        return np.zeros(values.shape, bool)
    return np.asarray(np.isnan(values) if math.isnan(nodata) else values == nodata)


def _with_colours(stored: Stored, file: Any) -> Stored:
    """Add the palette, or else the levels of black and white."""
    dtype = stored.pixels.dtype
    if dtype not in (np.uint8, np.uint16):
        return stored
    bits = int(file.tags(1, ns="IMAGE_STRUCTURE").get("NBITS", 8 * dtype.itemsize))
    white_is_zero = "MINISWHITE" in file.tags(ns="IMAGE_STRUCTURE")
    if file.colorinterp[0].name == "palette" and stored.channels.shape[2] == 1:
        entries = np.array([colour for _, colour in sorted(file.colormap(1).items())])
        # GDAL makes up a palette for a TIFF of one bit, or one in which white is zero.
        is_made_up = white_is_zero or (
            bits == 1 and entries[:, :3].tolist() == [[0] * 3, [255] * 3]
        )
        if not (is_made_up and file.driver == "GTiff"):
            return replace(stored, palette=full_palette(entries, dtype))
    pixels = stored.pixels.astype(bool) if bits == 1 else stored.pixels
    return replace(stored, pixels=pixels, levels=levels_of(bits, white_is_zero=white_is_zero))


def _metadata(file: Any) -> dict[str, Any]:
    """Tags by namespace and band, where band 0 is the file. Statistics would not stay true."""
    tags = {}
    for band in range(file.count + 1):
        for space in (None, *file.tag_namespaces(band)):
            if space not in ("IMAGE_STRUCTURE", "DERIVED_SUBDATASETS", "ENVI") and ":" not in (
                space or ""
            ):
                items = file.tags(band, ns=space).items()
                tags[space, band] = {key: text for key, text in items if "STATISTICS_" not in key}
    points, crs = file.gcps
    options = {"gcps": points, "crs": crs} if points else {}
    return {"tags": tags, "units": file.units, "options": options}


def _describe(file: Any, stored: Stored) -> None:
    for (space, band), tags in stored.metadata.get("tags", {}).items():
        # These would be taken for `update_tags`'s own arguments.
        file.update_tags(band, space, **{k: v for k, v in tags.items() if k not in ("ns", "bidx")})
    if stored.descriptions:
        file.descriptions = stored.descriptions
    if units := stored.metadata.get("units"):
        file.units = [unit or "" for unit in units]
    if stored.scaling is not None:
        file.scales, file.offsets = zip(*stored.scaling, strict=True)


def _tiff_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    wider = {"?": np.uint8, "e": np.float32}.get(dtype.char)
    return np.dtype(wider) if wider else dtype.newbyteorder("=")


def _georeference(file: Any, path: Path) -> Georeference | None:
    if file.transform.is_identity and not file.crs:
        if file.gcps[0]:
            _log.warning("%s has control points but no grid, so it is measured in pixels.", path)
        return None
    if file.transform.is_degenerate:
        raise InputError("this map's pixels have no size; its transform is damaged")
    if (system := _coordinate_system(file, path)) is None:
        _log.warning("%s states no CRS; --crs gives it one.", path)
        return Georeference(None, file.transform[:6], None)
    return Georeference.measured(system, file.transform, file.shape)


def _coordinate_system(file: Any, path: Path) -> Any:
    """The file's own, or that of the `.prj` that goes with a world file, or the user's."""
    from rasterio.crs import CRS

    if file.crs and (file.crs.is_projected or file.crs.is_geographic):
        return file.crs
    for each in sidecars(path):
        if each.suffix.lower() == ".prj":
            try:
                return CRS.from_wkt(each.read_text(encoding="utf-8-sig"))
            except ValueError:
                _log.warning("%s is not a CRS in well-known text, and is not used.", each)
    return assumed_system() or file.crs or None


def assumed_system() -> Any:
    """rasterio's CRS for what the user gave as `--crs`, or None."""
    from rasterio.crs import CRS
    from rasterio.errors import CRSError

    if (text := assumed().crs) is None:
        return None
    try:
        return CRS.from_epsg(text) if text.isdigit() else CRS.from_user_input(text)
    except CRSError:
        raise InputError(f"'{text}' is no CRS; give a code such as EPSG:32633") from None
