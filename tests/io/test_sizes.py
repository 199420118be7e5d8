import zipfile

import numpy as np
import pytest
import tifffile

from csp_iu.errors import LimitError
from csp_iu.io.pixels.formats import read_stored


@pytest.mark.parametrize("shape", [(10**5, 10**5), (3000, 3000, 3000)])
def test_an_archive_is_refused_from_its_header(tmp_path, shape):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("a.npy", "w") as member:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(LimitError):
        read_stored(tmp_path / "a.npz")


def test_a_tiff_of_many_bands_is_refused_from_its_header(tmp_path):
    path, pixels = tmp_path / "a.tif", np.zeros((1, 1, 200), np.float32)
    tifffile.imwrite(path, pixels, compression="zlib", planarconfig="contig", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages.first.tags[tag].overwrite(20_000)
    with pytest.raises(LimitError, match="bytes of pixels"):
        read_stored(path)
