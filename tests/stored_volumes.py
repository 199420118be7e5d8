"""A small body, and the ways to store it. Arrays here are (x, y, z) in RAS unless turned."""

from itertools import permutations, product

import nibabel
import nrrd
import numpy as np
from nibabel import orientations

LABELS = {"background": 0, "liver": 1, "left_kidney": 2, "right_kidney": 3}
KB = {"labels": LABELS, "rules": ["at most 1 liver"]}
AFFINE = np.array([[1.0, 0, 0, -5], [0, 2, 0, 7], [0, 0, 3, 40], [0, 0, 0, 1]])
SPECK = (1, 8, 1)
ORIENTATIONS = [
    "".join(letters) for axes in permutations(("RL", "AP", "SI")) for letters in product(*axes)
]


def body(speck=True):
    """A liver of 48 voxels above the right kidney, and perhaps a speck of liver."""
    voxels = np.zeros((12, 10, 9), np.uint8)
    voxels[7:11, 2:6, 5:8] = 1
    voxels[1:4, 1:4, 1:4] = 2
    voxels[8:11, 1:4, 1:4] = 3
    voxels[SPECK] = speck
    return voxels


def turned(voxels, orientation, affine=AFFINE):
    """The voxels and the affine of a file whose axes run towards these sides."""
    turn = orientations.ornt_transform(*map(orientations.axcodes2ornt, ("RAS", orientation)))
    stored = orientations.apply_orientation(voxels, turn)
    return stored, affine @ orientations.inv_ornt_aff(turn, voxels.shape)


def save_nifti(path, voxels, orientation="RAS", affine=AFFINE, legend=None):
    image = nibabel.Nifti1Image(*turned(voxels, orientation, affine))
    if legend:
        rows = (f'<Label Key="{key}"><![CDATA[{name}]]></Label>' for name, key in legend.items())
        xml = f"<CaretExtension><LabelTable>{''.join(rows)}</LabelTable></CaretExtension>"
        image.header.extensions.append(nibabel.nifti1.Nifti1Extension(0, xml.encode()))
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(image, path)
    return path


def in_ras(path):
    return np.asarray(nibabel.as_closest_canonical(nibabel.load(path)).dataobj)


def save_nrrd(path, voxels, orientation="RAS", **fields):
    """In LPS, as ITK does. A fourth axis is put first, as Slicer does with its layers."""
    stored, affine = turned(voxels, orientation)
    affine = np.diag([-1, -1, 1, 1]) @ affine
    header = {"space": "left-posterior-superior", "space origin": affine[:3, 3]}
    header["space directions"] = affine[:3, :3].T
    if voxels.ndim == 4:
        stored = np.moveaxis(stored, -1, 0)
        header["space directions"] = np.vstack([[np.nan] * 3, header["space directions"]])
        header["kinds"] = ["list", "domain", "domain", "domain"]
    nrrd.write(str(path), stored, header | fields)
    return path


def save_folder(folder, voxels, labels=LABELS):
    for name, value in labels.items():
        if value:
            save_nifti(folder / f"{name}.nii.gz", (voxels == value).astype(np.uint8))
    return folder
