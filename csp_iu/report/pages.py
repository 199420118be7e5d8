"""What all pages share: templates that escape users' text, and data that travels inside a page."""

import math
import zlib
from base64 import b64encode
from functools import cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike, DTypeLike
from PIL import Image

from csp_iu.io.output import atomic_write
from csp_iu.report.wording import area_text, named, written_at

if TYPE_CHECKING:
    from jinja2 import Environment

_TEMPLATES = Path(__file__).parent / "templates"
_JPEG_QUALITY = 85


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def save_page(path: Path, page: str) -> Path:
    with atomic_write(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")
    return path


def packed(values: ArrayLike, dtype: DTypeLike) -> dict[str, str]:
    """A flat typed array, deflated, for `unpack` in templates/data.js.

    Bytes of like significance go together, where they compress better.
    """
    array = np.ascontiguousarray(values, np.dtype(dtype).newbyteorder("<"))
    deflated = zlib.compress(array.reshape(-1, 1).view(np.uint8).T.tobytes(), 1)
    return {"dtype": array.dtype.name, "deflated": b64encode(deflated).decode()}


def data_url(picture: Image.Image, lossless: bool) -> str:
    kind, file = "png" if lossless else "jpeg", BytesIO()
    picture.save(file, kind, quality=_JPEG_QUALITY, compress_level=1)
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # Many runs make no page.

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["inline"] = _inline
    environment.tests["finite"] = math.isfinite
    environment.filters.update(
        area_text=area_text,
        named=named,
        written_at=written_at,
        number=_number,
        counted=lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
        percent="{:.1%}".format,
        colour=lambda channels: "#" + bytes(channels).hex(),
    )
    return environment


@cache
def _inline(*names: str) -> dict[str, str]:
    """Our own styles or scripts, with the hash by which a page's policy admits them alone."""
    text = "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in names)
    digest = b64encode(sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "source": f"'sha256-{digest}'"}


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
