"""Does each vertebra have one label, and are they in order? csp-iu is not a medical device.

Usage: spine.py [--from-l5] [LABELS], where LABELS is TotalSegmentator's output for a CT scan.
With --from-l5, its values run from 1 for L5 up to 24 for C1, and it needs no legend.
Without LABELS, a small spine is drawn. Needs the volumes extra. Writes the folder spine.
"""

import argparse
from collections import Counter

import nibabel
import numpy as np

import csp_iu


def drawn(l5):
    """Five lumbar vertebrae, numbered upwards from `l5`, in which L3 is taken for a second L2."""
    values = np.zeros((24, 24, 54), np.uint8)
    for level, above_l5 in enumerate([0, 1, 3, 3, 4]):
        values[4:19, 7:17, 3 + 10 * level : 11 + 10 * level] = l5 + above_l5
    nibabel.save(nibabel.Nifti1Image(values, np.diag([3, 3, 3, 1])), "lumbar.nii.gz")
    return "lumbar.nii.gz"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("labels", nargs="?")
parser.add_argument("--from-l5", action="store_true")
options = parser.parse_args()

kb = csp_iu.load_knowledge("spine")
names = kb.label_names
if options.from_l5:
    # No two labels may share a value, so those that came before L5 move to the end.
    start = names.index("vertebrae_L5")
    names = ["background", *names[start:], *names[1:start]]
    values = {name: value for value, name in enumerate(names)}
    kb = csp_iu.load_knowledge({"extend": "spine", "labels": values})

path = options.labels or drawn(names.index("vertebrae_L5"))
result = csp_iu.repair(path, kb)
result.save("spine")

print(f"violations before: {len(csp_iu.check(path, kb).violations):,}")
print(f"after: {len(result.violations)}, with {result.changed_pixels:,} voxels changed")
moved = Counter()
for change in result.changes:
    moved[change.before, change.after] += change.pixels
for (before, after), voxels in moved.most_common(5):
    print(f"  {voxels:,} voxels from {before} to {after}")
