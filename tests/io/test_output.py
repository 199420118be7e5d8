import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from csp_iu.errors import InputError
from csp_iu.io.folders import find_inputs, output_stems, pair_by_stem
from csp_iu.io.output import atomic_write, protect_inputs, write_table


def touch(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).touch()
    return [folder / name for name in names]


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def write_half():
        with atomic_write(tmp_path / "a") as partial:
            partial.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_files_get_normal_permissions_and_clear_errors(tmp_path):
    (plain,) = touch(tmp_path, "plain")
    write_table(tmp_path / "new" / "a.csv", {"a": [1]})
    assert (tmp_path / "new" / "a.csv").stat().st_mode == plain.stat().st_mode
    with pytest.raises(InputError, match="not a folder"):
        write_table(plain / "a.csv", {"a": [1]})


def test_no_output_replaces_an_input(tmp_path):
    photo, other = touch(tmp_path, "a.png", "b.png")
    (tmp_path / "link.png").hardlink_to(photo)
    protect_inputs([other, tmp_path / "new.png"], [photo, tmp_path / "absent.png"])
    with pytest.raises(InputError, match="replace an input"):
        protect_inputs([tmp_path / "link.png"], [photo])


@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_text_stays_text(tmp_path, form):
    columns = {"id": [-1, 2**60], "=name": ["=1+1", 'a,"é"\nb'], "x": [-0.5, np.nan]}
    write_table(tmp_path / "a.csv", form(columns))
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["id", "'=name", "x"], ["-1", "'=1+1", "-0.5"], [str(2**60), 'a,"é"\nb', ""]]


def test_folders_expand_to_their_images(tmp_path):
    files = touch(tmp_path, "a.JPG", "b.tif", "._a.JPG", "b.tif.aux.xml", "b.tfw", "Thumbs.db")
    assert find_inputs([tmp_path, files[0]]) == files[:2]
    with pytest.raises(InputError, match="No such file"):
        find_inputs([tmp_path / "absent"])


def test_pairing_by_stem(tmp_path):
    photos = touch(tmp_path / "photos", "a.1.jpg", "b.jpg", "c.jpg")
    masks = touch(tmp_path / "masks", "a.1.png", "b.labels.png", "a.2.png")
    assert pair_by_stem(photos[:2], tmp_path / "masks") == masks[:2]
    assert pair_by_stem(photos[:1], masks[2]) == masks[2:]
    assert pair_by_stem(photos, tmp_path / "masks") == [*masks[:2], None]
    with pytest.raises(InputError, match="cannot serve 3"):
        pair_by_stem(photos, masks[0])
    with pytest.raises(InputError, match=r"stem of c\.jpg"):
        pair_by_stem(photos[2:], tmp_path / "photos")
    with pytest.raises(InputError, match="pairs with both"):
        pair_by_stem([photos[1], *touch(tmp_path / "more", "b.jpg")], tmp_path / "masks")
    beside = touch(tmp_path / "photos", "c.png")
    assert pair_by_stem(photos[2:], tmp_path / "photos") == beside


def test_output_stems_never_collide():
    inputs = [Path(name) for name in ("x/a.png", "y/a.png", "A.jpg", "a-2.png", "b.png")]
    assert output_stems(inputs) == ["a", "a-3", "A-4", "a-2", "b"]
