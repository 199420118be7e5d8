"""A volume means the same in any file, and a repair keeps that file's form."""

import gzip
import struct

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile

from csp_iu import InputError, assuming, check, repair
from csp_iu.errors import LimitError
from tests.stored_volumes import (
    AFFINE,
    KB,
    LABELS,
    ORIENTATIONS,
    SPECK,
    body,
    in_ras,
    save_nifti,
    save_nrrd,
    turned,
)

SOUND = [
    "every left_kidney has volume >= 162 mm3",
    "every left_kidney has volume <= 162 mm3",
    "left_kidney never anywhere right of right_kidney",
]
SIDED = {"labels": LABELS, "rules": [*SOUND, "at most 1 liver"]}


def kb_with(*rules):
    return {"labels": LABELS, "rules": list(rules)}


def repaired(path, kb=KB):
    """The file of labels that a repair writes."""
    result = repair(path, kb)
    assert result.changed_pixels == 1
    result.save(path.parent / "out")
    (written,) = (path.parent / "out").glob(f"{path.name.partition('.')[0]}.labels*")
    return written


def places(result, affine):
    """Where a verdict's violations lie in the patient."""
    points = ((each.rule.source.text, each.at) for each in result.violations)
    return [(text, (affine @ [*at, 1]).round(6).tolist()) for text, at in points]


def test_all_48_orientations_give_one_verdict_and_one_repair(tmp_path):
    voxels = body()
    voxels[4:6, 6:8, 1:3] = voxels[7:9, 6:8, 1:3] = 2  # Equal pieces, so that repair has a tie.
    kb = kb_with(
        "at most 1 liver",
        "at most 2 left_kidney",
        "every liver has volume >= 7 mm3",
        "left_kidney never anywhere right of right_kidney",
        "liver never anywhere below right_kidney",
    )
    verdicts, repairs = [], []
    for orientation in ORIENTATIONS:
        affine = turned(voxels, orientation)[1]
        path = save_nifti(tmp_path / "a.nii", voxels, orientation)
        verdicts.append(places(check(path, kb), affine))
        verdicts.append(
            places(check(save_nrrd(tmp_path / "a.nrrd", voxels, orientation), kb), affine)
        )
        mended = nibabel.Nifti1Image(repair(path, kb).label_map, affine)
        repairs.append(np.asarray(nibabel.as_closest_canonical(mended).dataobj))
    assert len(set(ORIENTATIONS)) == 48
    assert ("every liver has volume >= 7 mm3", (AFFINE @ [*SPECK, 1]).tolist()) in verdicts[0]
    assert all(each == verdicts[0] for each in verdicts)
    assert (repairs[0] != voxels).sum() == 9
    assert all(np.array_equal(each, repairs[0]) for each in repairs)


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ("left_kidney never anywhere right of right_kidney", True),
        ("left_kidney never anywhere left of right_kidney", False),
        ("liver never anywhere below right_kidney", True),
        ("liver never anywhere above right_kidney", False),
        ("liver never touches front edge", False),
        ("liver never touches back edge", True),
    ],
)
def test_directions_are_the_patients(tmp_path, rule, holds):
    voxels = body(speck=False)
    voxels[8, 2:, 6] = 1
    assert check(save_nifti(tmp_path / "a.nii", voxels, "PIL"), kb_with(rule)).passed == holds


def test_a_tie_at_45_degrees_does_not_depend_on_the_order_of_axes(tmp_path):
    tilted = np.array([[1, -1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]])
    maps = (
        check(save_nifti(tmp_path / "a.nii", body(), each, tilted), KB).context.graph.region_map
        for each in ORIENTATIONS[::5]
    )
    assert len({each.tobytes() for each in maps}) == 1


def only_qform(image):
    image.set_qform(image.affine, 1)
    image.set_sform(None, 0)
    return image


def in_metres(image):
    scaled = nibabel.Nifti1Image(image.dataobj, np.diag([1e-3] * 3 + [1]) @ image.affine)
    scaled.header.set_xyzt_units("meter")
    return scaled


def typed(dtype, order="<", kind=nibabel.Nifti1Image):
    def change(image):
        header = kind.header_class(endianness=order)
        return kind(np.asarray(image.dataobj, dtype), image.affine, header, dtype=dtype)

    return change


def scaled(image):
    """nibabel spreads floats over the whole range of a type of integers."""
    return nibabel.Nifti1Image(image.get_fdata(), image.affine, dtype=np.int16)


def sheared(image):
    affine = image.affine.copy()
    affine[0, 0] += 0.002
    return nibabel.Nifti1Image(image.dataobj, affine)


NIFTIS = {
    "plain": lambda image: image,
    "qform": only_qform,
    "metres": in_metres,
    "float32": typed(np.float32),
    "big-endian": typed(np.int32, ">"),
    "nifti-2": typed(np.uint16, kind=nibabel.Nifti2Image),
    "scaled": scaled,
    "sheared": sheared,
    "one date": lambda image: nibabel.Nifti1Image(image.dataobj[..., None], image.affine),
}


@pytest.mark.parametrize(
    ("variant", "suffix"), [("plain", ".nii"), *((each, ".nii.gz") for each in NIFTIS)]
)
def test_a_nifti_keeps_its_header_to_the_byte(tmp_path, variant, suffix):
    image = NIFTIS[variant](nibabel.Nifti1Image(*turned(body(), "SLA")))
    image.header["descrip"] = b"mine"
    nibabel.save(image, path := tmp_path / f"31{suffix}")
    assert [each.rule.source.text for each in check(path, SIDED).violations] == KB["rules"]
    written = repaired(path)
    assert written.name == f"31.labels{suffix}"
    unpack = gzip.decompress if suffix == ".nii.gz" else bytes
    before, after = (np.frombuffer(unpack(each.read_bytes()), np.uint8) for each in (path, written))
    differing = np.flatnonzero(before != after)
    assert differing.min() >= nibabel.load(path).dataobj.offset
    assert np.ptp(differing) < image.get_data_dtype().itemsize
    assert np.array_equal(in_ras(written).squeeze().round(), body(speck=False))


@pytest.mark.parametrize("variant", ["plain", "scaled"])
def test_a_value_that_the_type_cannot_hold_widens_it(tmp_path, variant):
    nibabel.save(NIFTIS[variant](nibabel.Nifti1Image(body(), AFFINE)), path := tmp_path / "a.nii")
    rule = "liver with volume < 2 voxels becomes cyst"
    written = repaired(path, {"labels": {**LABELS, "cyst": 300}, "rules": [rule]})
    assert np.array_equal(
        in_ras(written), np.where(body() != body(speck=False), 300, body().astype(int))
    )


@pytest.mark.parametrize(
    ("encoding", "dtype"), [("raw", ">i2"), ("gzip", "u1"), ("bzip2", "f4"), ("ascii", "i4")]
)
def test_an_nrrd_keeps_its_fields(tmp_path, encoding, dtype):
    path = save_nrrd(tmp_path / "a.nrrd", body().astype(dtype), "IPR", encoding=encoding, by="me")
    assert len(check(path, SIDED).violations) == 1
    (given, before), (voxels, after) = nrrd.read(str(path)), nrrd.read(str(repaired(path)))
    assert np.array_equal(voxels, turned(body(speck=False), "IPR")[0])
    assert voxels.dtype == given.dtype
    for field in before.keys() - {"encoding"}:
        assert np.array_equal(before[field], after[field])


STACKS = {
    "imagej": {
        "imagej": True,
        "resolution": (1e-3, 5e-4),
        "metadata": {"axes": "ZYX", "spacing": 3000, "unit": "micron"},
    },
    "ome": {
        "ome": True,
        "compression": "zlib",
        "metadata": {"axes": "ZYX", "PhysicalSizeX": 1000, "PhysicalSizeY": 2000}
        | {"PhysicalSizeZ": 3, "PhysicalSizeZUnit": "mm"},
    },
}


@pytest.mark.parametrize("kind", STACKS)
def test_a_stack_keeps_its_spacing_and_type(tmp_path, kind):
    tifffile.imwrite(path := tmp_path / "a.tif", body().T.astype(np.uint16), **STACKS[kind])
    written = repaired(path)
    for each in (path, written):
        assert check(each, kb_with(*SOUND[:2])).passed
    with tifffile.TiffFile(written) as file:
        assert (file.series[0].kind, file.series[0].dtype) == (kind, np.uint16)
        assert np.array_equal(file.asarray(), body(speck=False).T)


@pytest.mark.parametrize("depth", [2, 3, 4, 30])
@pytest.mark.parametrize("at_once", [True, False])
def test_any_number_of_pages_is_a_volume(tmp_path, depth, at_once):
    voxels = np.zeros((depth, 8, 9), np.uint8)
    voxels[0, 1:4, 1:4] = voxels[-1, 6, 7] = 1
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as writer:
        for part in [voxels] if at_once else voxels:
            writer.write(part, photometric="minisblack")
    assert [each.at for each in check(path, KB).violations] == [(7, 6, depth - 1)]
    assert np.argwhere(tifffile.imread(repaired(path)) != voxels).tolist() == [[depth - 1, 6, 7]]


def test_dates_are_no_slices(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", body(), imagej=True, metadata={"axes": "TYX"})
    with pytest.raises(InputError, match="a stack of 12 pages"):
        check(tmp_path / "a.tif", KB)


def plain(kind, folder):
    """The body in a file that states nothing, stored as LPS."""
    voxels, path = turned(body(), "LPS")[0], folder / f"a.{kind}"
    if kind == "npy":
        np.save(path, voxels.T.astype(np.int32))
    elif kind == "tif":
        tifffile.imwrite(path, voxels.T)
    elif kind == "nrrd":
        nrrd.write(str(path), voxels)
    else:
        image = nibabel.Nifti1Image(voxels, None)
        nibabel.save(image, path)
        data = bytearray(path.read_bytes())
        data[80:92] = bytes(12)  # pixdim, which nibabel would mend
        path.write_bytes(data)
    return path


@pytest.mark.parametrize("kind", ["npy", "tif", "nrrd", "nii"])
def test_what_a_file_does_not_state_must_be_supplied(tmp_path, kind):
    path = plain(kind, tmp_path)
    for rule in (SOUND[0], "liver never within 3 mm of left_kidney"):
        with pytest.raises(InputError, match=r"states no spacing.*--spacing X,Y,Z"):
            check(path, kb_with(rule))
    for rule in (SOUND[2], "liver never touches left edge", "every row matches .*"):
        with pytest.raises(InputError, match=r"states no orientation.*--orientation RAS"):
            check(path, kb_with(rule))
    with assuming(spacing="1000,2000,3000 um", orientation="lps"):
        assert len(check(path, SIDED).violations) == 1
        assert not check(path, kb_with(SOUND[2].replace("right of", "left of"))).passed
        (change,) = repair(path, KB).changes
        written = repaired(path)
    assert change.at == (10, 1, 1)
    assert written.name == f"a.labels.{kind}"
    assert check(written, KB).passed
    if kind == "npy":
        assert np.load(written).dtype == np.int32
        assert np.array_equal(np.load(written), turned(body(speck=False), "LPS")[0].T)


def test_what_a_file_states_outranks_an_assumption(tmp_path, caplog):
    caplog.set_level("INFO")
    with assuming(spacing=(2.05, 3, 1), orientation="LPI"):
        assert len(check(save_nifti(tmp_path / "a.nii", body(), "ASL"), SIDED).violations) == 1
    assert "--orientation is not used" in caplog.text


def test_a_spacing_that_contradicts_the_header_is_refused(tmp_path):
    path = save_nifti(tmp_path / "a.nii", body(), "RAS")
    message = r"a\.nii.*spacing of 1,2,3 mm, but --spacing is 3,3,3 mm"
    with assuming(spacing=(3, 3, 3)), pytest.raises(InputError, match=message):
        repair(path, KB)


UNITLESS = {
    "bare.nii": None,
    "spacings.nrrd": {"spacings": [1, 1, 1]},
    "directions.nrrd": {"space dimension": 3, "space directions": np.eye(3)},
}
DEFAULTS = {
    "identity.nii": np.eye(4),
    "itk.nrrd": {"space": "RAS", "space directions": np.eye(3), "space origin": np.zeros(3)},
    "imagej.tif": {"imagej": True, "metadata": {"axes": "ZYX", "unit": "micron"}},
    "ome.tif": {
        "ome": True,
        "metadata": {"axes": "ZYX"} | {f"PhysicalSize{axis}": 1 for axis in "XYZ"},
    },
}


def with_placeholder(name, folder):
    """The body, stored as LPS, under a header that gives a spacing of 1."""
    voxels, path, header = turned(body(), "LPS")[0], folder / name, (UNITLESS | DEFAULTS)[name]
    if path.suffix == ".nii":
        nibabel.save(nibabel.Nifti1Image(voxels, header), path)
    elif path.suffix == ".nrrd":
        nrrd.write(str(path), voxels, dict(header))
    else:
        tifffile.imwrite(path, voxels.T, **header)
    return path


@pytest.mark.parametrize("name", UNITLESS | DEFAULTS)
def test_an_assumption_outranks_a_placeholder(tmp_path, name):
    with assuming(spacing=(1, 2, 3), orientation="LPS"):
        assert check(repaired(with_placeholder(name, tmp_path), SIDED), SIDED).passed


@pytest.mark.parametrize("name", UNITLESS)
def test_a_spacing_of_one_with_no_unit_or_orientation_is_none(tmp_path, name):
    with pytest.raises(InputError, match=r"states no spacing.*--spacing X,Y,Z"):
        repair(with_placeholder(name, tmp_path), kb_with(SOUND[0]))


@pytest.mark.parametrize("name", DEFAULTS)
def test_a_spacing_that_may_be_a_default_counts_with_a_notice(tmp_path, caplog, name):
    caplog.set_level("INFO")
    assert not check(with_placeholder(name, tmp_path), kb_with(SOUND[0])).passed
    assert "may be only a default" in caplog.text


@pytest.mark.parametrize(
    "given",
    [
        *({"spacing": each} for each in ("1,2", "1,2,0", "1,2,nan", "1,2,3 ft", 3, [1, 2, None])),
        *({"orientation": each} for each in ("RAL", "XYZ", "RA", "RASS", "")),
    ],
)
def test_a_bad_assumption(given):
    with pytest.raises(InputError, match=f"{next(iter(given))} is"), assuming(**given):
        pass


def test_a_tilted_gantry_keeps_volumes_and_refuses_distances(tmp_path):
    tilted = AFFINE.copy()
    tilted[1, 2] = 1.5
    path = save_nifti(tmp_path / "a.nii", body(), affine=tilted)
    assert check(
        path, kb_with("every left_kidney has volume between 161.9 mm3 and 162.1 mm3")
    ).passed
    with pytest.raises(InputError, match="so far from square"):
        check(path, kb_with("liver never within 3 mm of left_kidney"))


def test_an_unknown_value_is_placed_by_the_files_indices(tmp_path):
    voxels = body()
    voxels[3, 4, 5] = 9
    with pytest.raises(InputError, match="the value 9 at voxel x=5, y=8, z=4 is no label's"):
        check(save_nifti(tmp_path / "a.nii", voxels, "SLA"), KB)


@pytest.mark.parametrize(
    ("voxels", "message"),
    [
        (body()[..., :1], "one voxel thick"),
        (np.stack([body()] * 3, axis=-1), "has 3 channels"),
        (body() / 2, "must hold whole numbers"),
        (body().astype(np.complex64), "must be real numbers"),
    ],
)
def test_what_is_no_mask(tmp_path, voxels, message):
    with pytest.raises(InputError, match=message):
        check(save_nifti(tmp_path / "a.nii", voxels), KB)


def test_a_bomb_is_refused_from_its_header(tmp_path):
    data = bytearray(save_nifti(tmp_path / "a.nii", body()).read_bytes()[:352])
    data[42:48] = struct.pack("<3h", 2000, 2000, 2000)
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(data))
    header = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 2000 2000 2000\nencoding: gzip\n\n"
    (tmp_path / "a.nrrd").write_text(header)
    for name in ("a.nii.gz", "a.nrrd"):
        with pytest.raises(LimitError, match="too many voxels: 8,000,000,000"):
            check(tmp_path / name, KB)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    save = save_nrrd if name == "a.nrrd" else save_nifti
    data = (path := save(tmp_path / name, body())).read_bytes()
    for length in (*range(0, len(data), 23), len(data) - 1):
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match=name):
            check(path, KB)


@pytest.mark.parametrize("task", [check, repair])
@pytest.mark.parametrize(
    ("values", "is_noted"), [([1, 2, 3], True), ([1, 2, 27], False), ([5], False), ([], False)]
)
def test_a_mask_in_another_numbering_gets_a_notice(tmp_path, caplog, task, values, is_noted):
    caplog.set_level("INFO")
    voxels = np.zeros((8, 8, 18), np.uint8)
    for level, value in enumerate(values):
        voxels[1:7, 1:7, 1 + 6 * level : 5 + 6 * level] = value
    task(save_nifti(tmp_path / "a.nii", voxels, "RAS"), "spine")
    assert ("read as others, such as spleen and kidney_right" in caplog.text) == is_noted
