"""Is each organ in one piece, and on its own side? csp-iu is not a medical device.

Usage: abdomen.py [LABELS], where LABELS is TotalSegmentator's output for a CT scan.
Without it, a small abdomen is drawn. Needs the volumes extra. Writes the folder abdomen.
"""

import sys

import nibabel
import numpy as np

import csp_iu


def drawn():
    """Four organs. The right kidney's top is called left, and a piece of spleen is astray."""
    value = csp_iu.load_knowledge("abdomen").label_names.index
    values = np.zeros((60, 40, 44), np.uint8)  # towards the patient's right, front and top
    values[32:56, 8:34, 28:42] = value("liver")
    values[5:15, 8:22, 28:40] = value("spleen")
    values[10:20, 8:18, 2:26] = value("kidney_left")
    values[40:50, 8:18, 2:16] = value("kidney_right")
    values[40:50, 8:18, 16:26] = value("kidney_left")
    values[28:31, 30:33, 8:11] = value("spleen")
    nibabel.save(nibabel.Nifti1Image(values, np.diag([4, 4, 4, 1])), "organs.nii.gz")
    return "organs.nii.gz"


path = sys.argv[1] if len(sys.argv) > 1 else drawn()
result = csp_iu.repair(path, "abdomen")
result.save("abdomen")

print(f"violations before: {len(csp_iu.check(path, 'abdomen').violations):,}")
print(f"after: {len(result.violations)}, with {result.changed_pixels:,} voxels changed")
for change in sorted(result.changes, key=lambda each: -each.pixels)[:5]:
    print(f"  {change.pixels:,} voxels from {change.before} to {change.after}")
