"""Repair of volumes beside keeping each label's largest component: its accuracy and its speed.

python -m benchmarks.volumes DATA [--part planted|real|speed]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import cc3d
import nibabel
import numpy as np
from scipy import ndimage
from skimage.measure import label as components

import csp_iu
from benchmarks.harness import best_time, resident_kilobytes, show
from csp_iu.geometry import Grid
from csp_iu.metrics import Agreement, cross_table, surface_distances

LEVELS = [f"level{number}" for number in range(1, 25)]
SPINE = {
    "labels": ["background", *LEVELS],
    "groups": {"vertebrae": LEVELS},
    "connectivity": 26,
    "rules": ["vertebrae in order from bottom to top"],
}
PAIRS = [(2, 3), (8, 9), (86, 87), (88, 89)]  # TotalSegmentator's values of paired structures
ORGANS = [1, 2, 3, 4, 5, 6]


def one_piece_each(values):
    names = {f"label{value}": int(value) for value in values}
    rules = [f"at most 1 {name}" for name in names]
    return {"labels": {"background": 0, **names}, "connectivity": 26, "rules": rules}


def read(path):
    """With the axes to the right, the front and the top, and the spacing in mm."""
    image = nibabel.as_closest_canonical(nibabel.load(path))
    return np.asarray(image.dataobj).astype(np.uint8), np.array(image.header.get_zooms()[:3])


def repaired(volume, spacing, kb):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "mask.nii"
        nibabel.save(nibabel.Nifti1Image(volume, np.diag([*spacing, 1])), path)
        csp_iu.repair(path, kb).save(Path(folder) / "out")
        return read(next(Path(folder).glob("out/mask.labels.nii*")))[0]


def largest_kept(volume, values=None):
    """As nnU-Net does it: a pass over the whole volume for each label."""
    kept = volume.copy()
    for value in np.unique(volume)[1:] if values is None else values:
        pieces = components(volume == value)
        if pieces.max() > 1:
            kept[(pieces > 0) & (pieces != 1 + np.bincount(pieces.ravel())[1:].argmax())] = 0
    return kept


def dice_and_hausdorff(volume, truth, spacing, values):
    """The means over some labels. One that is missing counts as far as the volume is wide."""
    grid, count = Grid.of(truth.shape, spacing=(spacing / 1000).tolist()), 256
    dice = Agreement.of(cross_table(truth, volume, count, grid).pixels[:-1, :-1]).f1
    distances = surface_distances(truth, volume, count, grid, background=0).hausdorff_95
    width = np.linalg.norm(truth.shape * spacing)
    return dice[values].mean(), distances[values].clip(max=width).mean()


def compared(name, given, truth, spacing, kb, values):
    results = {"given": given, "largest": largest_kept(given, values)}
    results["repair"] = repaired(given, spacing, kb)
    wrong, left = ((results[each] != truth).sum() for each in ("given", "repair"))
    row = {"": name, "wrong voxels": f"{wrong:,}", "removed": f"{1 - left / wrong:.1%}"}
    for method, volume in results.items():
        dice, distance = dice_and_hausdorff(volume, truth, spacing, values)
        row[f"{method}: Dice, mm"] = f"{dice:.3f}, {distance:.1f}"
    return row


# Faults. Each takes a right volume and gives a wrong one.


def swapped(truth, spacing, rng, share):
    """Left and right, in the top `share` of each pair."""
    given = truth.copy()
    for one, other in PAIRS:
        heights = np.nonzero((truth == one) | (truth == other))[2]
        is_high = np.arange(truth.shape[2]) >= np.quantile(heights, 1 - share)
        given[(truth == one) & is_high], given[(truth == other) & is_high] = other, one
    return given


def shifted(truth, spacing, rng):
    """A third of the levels take the next one's label."""
    count = int(np.ceil(truth.max() / 3))
    first = rng.integers(2, truth.max() - count - 1)
    return truth + ((truth >= first) & (truth < first + count))


def mixed(truth, spacing, rng):
    """The same, but only in patches about 2 cm across."""
    cells = np.ceil(truth.shape * spacing / 20).astype(int) + 2
    noise = ndimage.zoom(rng.normal(size=cells).astype(np.float32), 20 / spacing, order=1)
    return np.where(noise[tuple(map(slice, truth.shape))] > 0, shifted(truth, spacing, rng), truth)


def with_islands(truth, spacing, rng, values):
    """Twelve balls of 4 to 9 mm in radius, each within one structure or the background."""
    given, count = truth.copy(), 0
    while count < 12:
        radius = rng.uniform(4, 9)
        reach = np.ceil(radius / spacing).astype(int) + 1
        centre = rng.integers(reach, truth.shape - reach)
        around = given[tuple(map(slice, centre - reach, centre + reach + 1))]
        if around.min() == around.max():
            offsets = (np.indices(around.shape).T - reach) * spacing
            around[radius >= np.linalg.norm(offsets, axis=-1).T] = rng.choice(
                np.setdiff1d(values, around)
            )
            count += 1
    return given


def with_gaps(truth, spacing, rng, values):
    """A slab of about 5 mm is missing from each structure."""
    given = truth.copy()
    for value in values:
        axis = rng.integers(3)
        start = int(np.quantile(np.nonzero(truth == value)[axis], rng.uniform(0.3, 0.7)))
        slab = np.moveaxis(given, axis, 0)[start : start + max(round(5 / spacing[axis]), 1)]
        slab[slab == value] = 0
    return given


def planted(folder):
    """Faults are planted in volumes that were repaired first, so that they break no rule."""
    abdomen, spacing = read(folder / "totalseg" / "example_seg.nii.gz")
    paired, rng = np.ravel(PAIRS), np.random.default_rng(2)
    faults = {
        "sides swapped": (partial(swapped, share=1), paired),
        "sides swapped in part": (partial(swapped, share=0.35), paired),
        "islands": (partial(with_islands, values=ORGANS), ORGANS),
        "gaps": (partial(with_gaps, values=ORGANS), ORGANS),
    }
    truth = repaired(abdomen, spacing, "abdomen")
    for name, (fault, values) in faults.items():
        given = fault(truth, spacing, rng)
        yield compared(f"abdomen: {name}", given, truth, spacing, "abdomen", values)
    for stem in ("06", "12", "19"):
        spine, spacing = read(folder / "vertebrae" / f"{stem}.nii.gz")
        truth = repaired(spine, spacing, SPINE)
        truth = np.pad(truth[ndimage.find_objects((truth > 0).view(np.uint8))[0]], 2)
        values = np.unique(truth)[1:]
        faults = {
            "shifted": shifted,
            "mixed": mixed,
            "islands": partial(with_islands, values=values),
        }
        for name, fault in faults.items():
            yield compared(
                f"spine {stem}: {name}", fault(truth, spacing, rng), truth, spacing, SPINE, values
            )


def real(folder):
    for path in sorted((folder / "brain" / "predicted").iterdir()):
        (given, spacing), (truth, _) = read(path), read(folder / "brain" / "truth" / path.name)
        values = [1, 2, 4]  # The fluid, 3, truly lies in several pieces.
        kb = one_piece_each(values)
        kb["labels"]["fluid"] = 3
        yield compared(f"brain {path.name[:4]}", given, truth, spacing, kb, values)
    given, spacing = read(folder / "spine" / "instance_pred.nii.gz")
    truth, values = read(folder / "spine" / "instance_ref.nii.gz")[0], np.unique(given)[1:]
    kb, whole = one_piece_each(values), values[values < 200]  # The others are pairs of end plates.
    kb["rules"] = kb["rules"][: len(whole)]
    yield compared("spine", given, truth, spacing, kb, whole)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def speed(folder):
    paths = {stem: folder / "vertebrae" / f"{stem}.nii.gz" for stem in ("06", "19", "31")}
    kb = one_piece_each(range(1, 25))

    def saved(path, kb):
        with tempfile.TemporaryDirectory() as out:
            csp_iu.repair(path, kb).save(out)

    def voxels():
        return np.asarray(nibabel.load(paths["06"]).dataobj)

    saved(paths["19"], SPINE)  # Loads the kernels.
    ordering = seconds(lambda: saved(paths["31"], SPINE))
    peak = resident_kilobytes() / 1e6
    yield {"": f"31: put in order and saved, in {peak:.1f} GB", "seconds": ordering, "peer": ""}
    checking, _ = best_time(lambda: csp_iu.check(paths["06"], kb))
    peer, _ = best_time(lambda: cc3d.connected_components(voxels()))
    yield {"": "06: check; nibabel and cc3d", "seconds": checking, "peer": peer}
    repairing = seconds(lambda: csp_iu.repair(paths["06"], kb).label_map)
    peer = seconds(lambda: largest_kept(voxels(), range(1, 25)))
    yield {"": "06: repair; a loop over labels", "seconds": repairing, "peer": peer}


def main():
    parts = {"speed": speed, "planted": planted, "real": real}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds volumes/")
    parser.add_argument("--part", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        show(name.capitalize(), list(parts[name](arguments.data / "volumes")))


if __name__ == "__main__":
    main()
