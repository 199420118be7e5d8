"""A small patient, whose organs lie where a picture must show them."""

from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.orientations import axcodes2ornt, ornt_transform

NAMES = ["background", "body", "right", "front", "head"]
BODY, RIGHT, FRONT, HEAD = 1, 2, 3, 4
KNOWLEDGE = """\
labels:
  background: {color: "#808080"}
  body: {color: "#0000ff"}
  right: {color: "#ff0000"}
  front: {color: "#00ff00"}
  head: {color: "#ff00ff"}
rules:
  - at most 1 right
"""
SPACING = (1.0, 1.0, 3.0)


def patient():
    """In RAS: a cube of 18 mm, with a label on three of its sides, and two islands of `right`."""
    labels = np.zeros((48, 44, 16), np.uint8)
    labels[15:33, 13:31, 5:11] = BODY
    labels[33:39, 13:31, 5:11] = RIGHT
    labels[15:33, 31:37, 5:11] = FRONT
    labels[15:33, 13:31, 11:13] = HEAD
    labels[3:7, 4:8, 1:3] = RIGHT
    labels[10, 40, 14] = RIGHT
    return labels


def write_volume(path, values, orientation="RAS"):
    """Returns the values as the file has them."""
    image = nib.Nifti1Image(values, np.diag([*SPACING, 1]))
    turned = image.as_reoriented(ornt_transform(axcodes2ornt("RAS"), axcodes2ornt(orientation)))
    nib.save(turned, path)
    return np.asarray(turned.dataobj)


def write_patient(orientation="RAS"):
    """patient.nii.gz, scan.nii.gz and patient.yaml, in the working folder."""
    Path("patient.yaml").write_text(KNOWLEDGE)
    scan = np.where(patient() > 0, 40, -1000).astype(np.int16)
    write_volume("scan.nii.gz", scan, orientation)
    return write_volume("patient.nii.gz", patient(), orientation)


TISSUES = {
    "bands": ["hu"],
    "labels": {
        "air": {"looks": {"hu": [-2000, -500]}},
        "soft": {"looks": {"hu": [-100, 300]}},
        "bone": {"looks": {"hu": [100, 3000]}},
    },
}


def write_scan():
    """The patient's files, with a scan in which `head` is bone, and `right` could be."""
    write_patient()
    write_volume("scan.nii.gz", np.array([-1000, 40, 150, 40, 900], np.int16)[patient()])
