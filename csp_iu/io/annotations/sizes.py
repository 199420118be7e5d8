"""The size of the image that annotations were drawn on."""

from pathlib import Path, PureWindowsPath

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.io.annotations.shapes import Size
from csp_iu.io.images import read_image
from csp_iu.io.pixels.alignment import OnGrid


def image_size(
    height: int | None, width: int | None, grid: OnGrid | None, named: Path | None = None
) -> Size:
    """The size that the file states, or else that of the user's image, or of the one it names."""
    if not (height and width):
        if grid is None and named is not None:
            grid = read_image(named)
        if grid is None:
            raise InputError("the size of the image is not stated; give the image with --image")
        height, width = grid.shape
    limits.PIXELS.check(height * width)
    return height, width


def named_image(file: Path, name: str | None) -> Path | None:
    """The image that an annotation file names, if it is there.

    Data sets move, so the image is also looked for beside the file, and in `images` beside it.
    """
    if not name:
        return None
    path = PureWindowsPath(name)  # It parts names at either kind of slash.
    as_named = () if path.anchor else (path.as_posix(),)
    places = (file.parent / each for each in (*as_named, path.name, f"images/{path.name}"))
    return next(filter(_is_file, places), None)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long, or the folder is closed to us.
        return False
