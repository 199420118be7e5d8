"""Each form of a series gives the same repair, and gets it back in its own form."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

import csp_iu
from csp_iu import limits
from tests.small_map import TRANSFORM, write_map

YEARS = ["2000", "2001", "2002", "2003"]
COLOURS = np.array([(0, 0, 0), (0, 255, 0), (0, 0, 255), (255, 0, 0)], np.uint8)


def write_bands(path, maps, descriptions=None, **options):
    write_map(path, np.moveaxis(maps, 0, -1), **options)
    if descriptions:
        with rasterio.open(path, "r+") as file:
            file.descriptions = descriptions
    return path


def write_years(maps, pattern="cover_{}.tif", **options):
    paths = [Path("maps", pattern.format(year)) for year in YEARS[: len(maps)]]
    for path, plane in zip(paths, maps, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_map(path, plane, **options)
    return paths


def repaired(maps, kb, **options):
    result = csp_iu.repair_series(maps, kb, **options)
    result.save("out")
    return result


def bands_of(path):
    with rasterio.open(path) as file:
        return file.read()


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("count", [3, 4])
def test_bands_are_dates_and_keep_their_form(kb, noisy, clean, dtype, count):
    names = [f"cover_{year}" for year in YEARS[:count]]
    noisy[-1, 0, 7] = clean[-1, 0, 7] = noisy[0, 5, 7] = clean[0, 5, 7] = 0
    write_bands("in.tif", noisy[:count].astype(dtype), names, nodata=0)
    with rasterio.open("in.tif", "r+") as file:
        file.update_tags(source="survey")
        file.update_tags(2, sensor="TM")
    result = repaired("in.tif", kb)
    assert (result.dates, result.changed_pixels) == (YEARS[:count], 2)
    assert result.to_dict()["left_out"] == count - 2
    with rasterio.open("out/in.labels.tif") as file:
        assert np.array_equal(file.read(), clean[:count])
        assert (file.dtypes[0], file.nodata) == (np.dtype(dtype).name, 0)
        assert (list(file.descriptions), file.transform) == (names, TRANSFORM)
        assert (file.tags()["source"], file.tags(2)["sensor"]) == ("survey", "TM")
        assert {each.name for each in file.colorinterp} == {"gray", "undefined"}


def test_bands_stored_newest_first_are_judged_in_time_and_written_as_stored(kb, noisy, clean):
    result = repaired(write_bands("in.tif", noisy[::-1], YEARS[::-1]), kb)
    assert [each.dates for each in result.changes] == [("2001", "2001")]
    assert np.array_equal(bands_of("out/in.labels.tif"), clean[::-1])
    assert np.array_equal(result.label_map, clean[::-1])


@pytest.mark.parametrize("kind", ["mask", "alpha"])
def test_what_hides_pixels_in_every_band_is_kept(kb, noisy, kind):
    shown = np.full(noisy.shape[1:], 255, np.uint8)
    shown[3, 5] = 0
    write_bands("in.tif", np.concatenate([noisy, shown[None]]) if kind == "alpha" else noisy[:3])
    with rasterio.open("in.tif", "r+") as file:
        if kind == "mask":
            file.write_mask(shown)
        else:
            file.colorinterp = [*file.colorinterp[:4], rasterio.enums.ColorInterp.alpha]
    assert repaired("in.tif", kb, fill=True).changed_pixels == 1
    again = csp_iu.check_series("out/in.labels.tif", kb)
    assert (again.status, again.to_dict()["left_out"]) == ("valid", 3 + (kind == "alpha"))


def test_each_band_of_a_vrt_has_its_own_nodata(kb, noisy):
    noisy[0, 0, 7], noisy[3, 1, 7] = 0, 200
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{at}"><NoDataValue>{nodata}</NoDataValue>'
        f"<SimpleSource><SourceFilename>{path}</SourceFilename></SimpleSource></VRTRasterBand>"
        for at, path, nodata in zip([1, 2, 3, 4], write_years(noisy), [0, 0, 0, 200], strict=True)
    )
    Path("in.vrt").write_text(f'<VRTDataset rasterXSize="8" rasterYSize="6">{bands}</VRTDataset>')
    assert repaired("in.vrt", kb).changed_pixels == 2
    missing = csp_iu.check_series("out/in.labels.tif", kb).given.labels < 0
    assert np.argwhere(missing).tolist() == [[0, 0, 7], [3, 1, 7]]


@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "minisblack"},
        {"photometric": "rgb", "planarconfig": "separate"},
        {"imagej": True, "metadata": {"axes": "TYX", "finterval": 2.5, "Labels": YEARS}},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"ome": True, "photometric": "minisblack", "metadata": {"axes": "TYX", "TimeIncrement": 2}},
        {"photometric": "palette", "colormap": np.arange(768, dtype=np.uint16).reshape(3, -1) * 80},
    ],
)
def test_a_tiff_stack_keeps_its_form(kb, noisy, clean, options):
    tifffile.imwrite("in.tif", noisy, **options)
    result = repaired("in.tif", kb)
    assert result.dates[1] == ("2001" if "Labels" in options.get("metadata", {}) else "band 2")
    with tifffile.TiffFile("in.tif") as old, tifffile.TiffFile("out/in.labels.tif") as new:
        assert np.array_equal(new.asarray(), clean)
        assert new.imagej_metadata == old.imagej_metadata
        assert ('TimeIncrement="2"' in (new.ome_metadata or "")) == old.is_ome
        assert np.array_equal(new.pages.first.colormap, old.pages.first.colormap)


def test_more_pages_than_rows_are_still_dates(kb, clean):
    tifffile.imwrite("in.tif", clean.repeat(5, axis=0))
    assert csp_iu.check_series("in.tif", kb).given.labels.shape == (20, 6, 8)


@pytest.mark.parametrize("width", [3, 4, 8])
def test_arrays_have_their_dates_first(kb, noisy, clean, width):
    noisy, clean = noisy[..., -width:], clean[..., -width:]
    np.save("a.npy", noisy)
    np.savez("b.npz", noisy)
    for maps in ("a.npy", "b.npz", noisy, list(noisy), noisy[..., None]):
        assert np.array_equal(repaired(maps, kb).label_map, clean)
    for name in ("a", "b", "series"):
        assert np.array_equal(np.load(f"out/{name}.labels.npy"), clean)
    assert noisy[1, 3, -2] == 2


@pytest.mark.parametrize("pattern", ["cover_{}.tif", "{}/cover.tif"])
def test_a_file_for_each_date_gets_its_own(kb, noisy, clean, pattern):
    result = repaired(write_years(noisy, pattern)[::-1], kb)
    assert (result.dates, result.stem) == (YEARS, "cover")
    for year, plane in zip(YEARS, clean, strict=True):
        assert np.array_equal(bands_of(f"out/cover_{year}.labels.tif")[0], plane)


def test_frames_in_colour(kb, noisy, clean):
    Path("video").mkdir()
    for number, plane in enumerate(noisy, 8):
        Image.fromarray(COLOURS[plane]).save(f"video/frame{number}.png")
    assert np.array_equal(repaired("video", kb).label_map, COLOURS[clean])
    assert np.array_equal(Image.open("out/frame9.labels.png"), COLOURS[clean[1]])


def test_an_empty_frame_is_mended_with_the_values_of_the_others():
    kb = csp_iu.parse_knowledge("labels: [ground, car]\nrules: [every ground lasts >= 2 dates]")
    frames = np.zeros((3, 4, 5), np.uint8)
    frames[[0, 2], 1, 1] = 255
    for maps in (frames, list(frames)):
        assert csp_iu.repair_series(maps, kb).label_map[:, 1, 1].tolist() == [255] * 3


def test_a_label_with_several_values_keeps_them():
    rules = "rules: [every object lasts >= 2 dates]"
    kb = csp_iu.parse_knowledge(f"labels: {{forest: {{value: [3, 4]}}, field: 7}}\n{rules}")
    maps = np.array([[[3, 4]], [[4, 7]], [[3, 4]]])
    assert csp_iu.repair_series(maps, kb).label_map.tolist() == [[[3, 4]], [[4, 4]], [[3, 4]]]


@pytest.mark.parametrize("form", ["bands", "files", "masked", "nan", "transparent", "ignored"])
def test_fill_labels_missing_dates_but_not_empty_pixels(kb, clean, form):
    holed = clean.copy()
    holed[1, 0, 0] = holed[:, 5, 7] = 0
    if form == "bands":
        maps = write_bands("in.tif", holed, nodata=0)
    elif form == "files":
        maps = write_years(holed, nodata=0)
    elif form == "transparent":
        maps = [Image.fromarray(np.dstack([COLOURS[at], (at > 0) * np.uint8(255)])) for at in holed]
    elif form == "masked":
        maps = np.ma.masked_equal(holed, 0)
    else:
        maps = np.where(holed, holed, np.nan if form == "nan" else 9)
    assert csp_iu.repair_series(maps, kb).changed_pixels == 0
    result = repaired(maps, kb, fill=True)
    assert [(each.at, each.after, each.reason) for each in result.changes] == [
        ((0, 0), "water", "a missing date")
    ]
    written = [each for each in result.files if ".labels." in each.name and each.suffix != ".xml"]
    values = result.label_map if form == "masked" else written
    labels = csp_iu.check_series(values, kb).given.labels
    assert labels[:, 0, 0].tolist() == [1] * 4
    assert labels[:, 5, 7].tolist() == [-1] * 4


def test_bands_whose_class_names_lack_a_new_label_are_all_written_by_value():
    rules = "rules: [every history matches (grass | water) town]"
    kb = csp_iu.parse_knowledge(f"labels: [grass, water, town]\n{rules}")
    write_bands("in.tif", np.array([[[5, 6]], [[5, 6]]], np.uint8))
    names = "".join(f"<Category>{name}</Category>" for name in [""] * 5 + ["grass", "water"])
    band = f'<PAMRasterBand band="1"><CategoryNames>{names}</CategoryNames></PAMRasterBand>'
    Path("in.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    repaired("in.tif", kb)
    assert bands_of("out/in.labels.tif").tolist() == [[[0, 1]], [[2, 2]]]


def refusal(maps, kb, **options):
    with pytest.raises(csp_iu.InputError) as raised:
        csp_iu.repair_series(maps, kb, **options)
    return str(raised.value)


@pytest.mark.parametrize("other", ["size", "place"])
def test_dates_on_different_grids_are_refused(kb, clean, other):
    paths = write_years(clean)
    if other == "size":
        write_map(paths[2], clean[2, :5])
    else:
        write_map(paths[2], clean[2], transform=TRANSFORM @ TRANSFORM.translation(1, 0))
    message = refusal("maps", kb)
    assert "cover_2002.tif" in message
    assert "cover_2000.tif" in message


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        (["after.tif", "before.tif"], "the order of after.tif and before.tif is unclear"),
        (["a_2020.tif", "b_2020.tif"], "a_2020.tif and b_2020.tif have one date, 2020"),
        (["a.tif", "a.tiff"], "a.tif and a.tiff have one date"),
        (["a.tif"], "a.tif: this is one date"),
    ],
)
def test_files_that_make_no_series_are_named(kb, clean, names, problem):
    assert problem in refusal([write_map(name, clean[0]) for name in names], kb)


@pytest.mark.parametrize("count", [2, 3, 4, 8])
def test_several_files_of_many_bands_are_refused(kb, noisy, count):
    maps = np.concatenate([noisy, noisy])[:count]
    message = refusal([write_bands(name, maps) for name in ("a.tif", "b.tif")], kb)
    assert "(a.tif and b.tif) each is one date" in message
    assert "--series" not in message


def test_other_refusals(kb, clean, monkeypatch):
    Image.fromarray(COLOURS[clean[0]]).save("a.png")
    for one_date in ("a.png", clean[0], clean[:1], [clean[0]]):
        assert "this is one date" in refusal(one_date, kb)
    tifffile.imwrite("z.tif", clean, imagej=True, metadata={"axes": "ZYX", "spacing": 2})
    for volumes in ("z.tif", [clean, clean], np.stack([clean, clean])):
        assert "volume" in refusal(volumes, kb)
    frames = [Image.fromarray(COLOURS[plane]) for plane in clean[1:3]]
    frames[0].save("a.gif", save_all=True, append_images=frames[1:])
    assert "2 frames; save each as a file" in refusal("a.gif", kb)
    dark = csp_iu.add_rules(kb, ["every water has red <= 0.5"])
    assert "a series has no images" in refusal(clean, dark)
    assert "is empty" in refusal([], kb)
    twice = write_bands("in.tif", clean, ["2000", "2001", "2001", "2002"])
    assert "bands 2 and 3 have one date, 2001" in refusal(twice, kb)
    cells = csp_iu.parse_knowledge("labels: {background: 0, cell: {instances: true}}")
    assert "'cell' has `instances: true`" in refusal(clean, cells)
    monkeypatch.setattr(limits, "SERIES_PIXELS", limits.Limit(100, "pixels"))
    assert "too many pixels: 192" in refusal(clean, kb)


def test_an_unknown_value_is_placed_in_time(kb, clean):
    clean[2, 1, 4] = 77
    message = refusal(write_bands("in.tif", clean, YEARS), kb)
    assert message.startswith("in.tif: in 2002, the value 77 at pixel x=4, y=1")


@pytest.fixture
def scores(noisy):
    """They are sure of the water that flickers, and take it to go on at the third date."""
    scores = np.eye(3, dtype=np.float32)[noisy - 1]
    scores[2, 3, 5:7] = 0.51, 0.49, 0
    return scores


def score_forms(scores):
    Path("by_stem").mkdir()
    Path("by_date").mkdir()
    for year, plane in zip(YEARS, scores, strict=True):
        np.save(f"by_stem/cover_{year}.npy", plane)
        write_map(f"by_date/p{year}.tif", plane)
    write_map("by_date/p1999.tif", scores[0])
    np.save("all.npy", scores)
    bands = np.moveaxis(scores, -1, 1)
    names = [f"{label}_{year}" for label in ("town", "water", "grass") for year in YEARS]
    by_label = bands.swapaxes(0, 1)[::-1].reshape(-1, 6, 8)
    yield from ("by_stem", "by_date", "all.npy", scores, bands, list(scores))
    yield write_bands("by_band.tif", bands.reshape(-1, 6, 8))
    yield write_bands("named.tif", by_label, names)


def test_scores_in_every_form_decide_alike(noisy, scores):
    labels = "labels: {grass: 1, water: 2, town: 3}\nrepair: {border: 0.1}"
    kb = csp_iu.parse_knowledge(f"{labels}\nrules: [every object lasts >= 2 dates]")
    maps = write_years(noisy)
    for form in score_forms(scores):
        result = csp_iu.repair_series(maps, kb, form)
        assert result.label_map[:, 3, 5].tolist() == [1, 2, 2, 1], form
    newest_first = write_bands("in.tif", noisy[::-1], YEARS[::-1])
    for form in ("by_stem", "named.tif", scores[::-1]):
        result = csp_iu.repair_series(newest_first, kb, form)
        assert result.label_map[:, 3, 5].tolist() == [1, 2, 2, 1], form


def test_scores_that_do_not_fit_the_dates_are_refused(kb, noisy, scores):
    maps, _ = write_years(noisy), list(score_forms(scores))
    Path("by_date/p2002.tif").unlink()
    assert "by_date: no file of scores has the date 2002" in refusal(maps, kb, scores="by_date")
    assert "for 3 dates, but the series has 4" in refusal(maps, kb, scores=scores[:3])
    assert "3 bands, which 4 dates cannot share" in refusal(maps, kb, scores="by_date/p2000.tif")
    assert "earliest first" in refusal(maps[::-1], kb, scores=scores)
