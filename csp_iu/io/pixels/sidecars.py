"""The other files that GDAL reads with a raster: its sidecars, and a VRT's sources.

Any of them could send GDAL to a remote address, so they are examined before it opens them.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from csp_iu.errors import InputError

TIFF_START = rb"II\*\0|MM\0\*|II\+\0|MM\0\+"
VRT_START = rb"[^\0]*<VRTDataset"

_HEADER_BYTES = 1024  # As much as GDAL looks at to choose a driver.
_NAMES_A_SOURCE = re.compile(r"(filename|dataset|path)$", re.IGNORECASE)
# An address, a path in GDAL's virtual file systems, or a connection string such as `WMS:...`.
_NOT_A_LOCAL_PATH = re.compile(r"://|^[/\\]vsi|^\w\w+:|^[/\\]{2}|<", re.IGNORECASE)


def header_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def sidecars(path: Path) -> list[Path]:
    """The files beside a raster that say where it lies, which pixels count, or what they mean."""
    stem = str(path).removesuffix(path.suffix)
    # Paths as text, since every file of a large folder asks this.
    return [Path(stem + each) for each in _endings(path.suffix) if os.access(stem + each, os.F_OK)]


@cache
def _endings(suffix: str) -> list[str]:
    kind = suffix[1:]
    replacing = (f"{kind[:1]}{kind[-1:]}w", f"{kind}w", "wld", "tab", "aux", "hdr", "prj", "ige")
    following = ("aux.xml", "aux", "hdr", "msk", "ovr")
    starts = [*(("", each) for each in replacing), *((suffix, each) for each in following)]
    endings = (f"{start}.{case(each)}" for start, each in starts for case in (str.lower, str.upper))
    return [each for each in dict.fromkeys(endings) if each != suffix]


def has_sidecars(path: Path) -> bool:
    """Whether any sidecar adds to a picture. The others belong to a neighbour of the same stem."""
    return any(each.suffix.lower() not in (".hdr", ".prj", ".ige") for each in sidecars(path))


def companions(path: Path) -> list[Path]:
    """Every other file that reading this one reads, as far as it can be read."""
    found, waiting = {path.resolve(): path}, [path]
    while waiting:
        with suppress(InputError, OSError, ValueError):
            file = waiting.pop()
            for each in (*sidecars(file), *vrt_sources(file)):
                if each.resolve() not in found:
                    found[each.resolve()] = each
                    waiting.append(each)
    return list(found.values())[1:]


def vrt_sources(path: Path) -> list[Path]:
    """The files that a VRT is made of, or none for another format. Each must be a local file."""
    if not re.match(VRT_START, header_of(path)):
        return []
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"this VRT is not valid XML: {error}") from None
    sources = []
    for name, is_relative in _source_names(root):
        if _NOT_A_LOCAL_PATH.search(name):
            problem = f"its source {name} is not a plain local file, and remote ones are not read"
            raise InputError(f"{problem}; make a local copy, for example with gdal_translate")
        if not (source := path.resolve().parent / name if is_relative else Path(name)).is_file():
            raise InputError(f"its source {source} is missing")
        sources.append(source)
    return list(dict.fromkeys(sources))


def _source_names(root: ElementTree.Element) -> Iterator[tuple[str, bool]]:
    """GDAL takes a setting from an element, an attribute or a keyed item, in any letter case."""
    for element in root.iter():
        attributes = {key.lower(): value for key, value in element.attrib.items()}
        is_relative = attributes.get("relativetovrt", "0") != "0"
        keys = (element.tag, attributes.get("key", ""), attributes.get("name", ""))
        for key, value in [*((key, element.text) for key in keys), *attributes.items()]:
            if _NAMES_A_SOURCE.search(key) and value and value.strip():
                yield value.strip(), is_relative
