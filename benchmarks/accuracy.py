"""Learn from each set's labels alone, and set the reported validation beside the test figure.

python -m benchmarks.accuracy DATA [SET ...] [--backbone NAME] [--images N] [--keep DIR]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML
from skimage.measure import label

import csp_iu
from benchmarks.harness import isolated, resident_kilobytes, show
from csp_iu.io.masks import read_mask
from csp_iu.problem.pairs import paired

SEEDS = Path(__file__).parents[1] / "knowledge" / "seeds"
SETS = {"outdoor": "outdoor", "facades": "facade", "aerial": "aerial", "pines": "pines"}
COVERS = ("developed", "agriculture", "herbaceous", "shrubland", "forest", "water", "sediment")
LANDSAT = {"labels": {name: value for value, name in enumerate(COVERS, 1)}, "ignore": [0]}
PARTS = 3  # of the Landsat polygons, each tested in turn


def examples(folder, part, most=None):
    """The images and the masks: all, or so many at even steps."""
    if folder.name == "pines":
        return [folder / "image.npy"], [folder / f"{part}.png"]
    pairs = paired(folder / part / "images", folder / part / "masks")
    return zip(*(pairs[:: len(pairs) // most][:most] if most else pairs), strict=True)


def bare_seed(name):
    """A seed's labels, and none of its options."""
    seed = YAML(typ="safe").load(SEEDS / f"{name}.yaml")
    return {key: seed[key] for key in ("labels", "ignore")}


def measure(folder, output, backbone, most):
    name, start = SETS[folder.name], time.perf_counter()
    training = examples(folder, "train", most)
    learned = csp_iu.learn(*training, bare_seed(name), output / f"{name}.yaml", backbone=backbone)
    seconds, kilobytes = time.perf_counter() - start, resident_kilobytes()
    images, masks = examples(folder, "test")
    methods = csp_iu.evaluate(images, masks, learned.kb).methods
    refused = sum(not csp_iu.check(mask, learned.kb).passed for mask in masks)
    alone, optimum, reported = methods["evidence"], methods["optimal"], learned.lessons.validation
    elsewhere = learned.to_dict()["validation"]["elsewhere"]
    return {
        "set": folder.name,
        "reported": "{:.1%} ({:.1%} to {:.1%})".format(*reported.accuracy),
        "evidence": 100 * alone.accuracy,
        "optimum": 100 * optimum.accuracy,
        "reported IoU": 100 * reported.mean_iou.value,
        "IoU": 100 * optimum.mean_iou,
        "elsewhere": elsewhere and "{accuracy:.1%}, {mean_iou:.1%}".format(**elsewhere),
        "unlawful": f"{alone.unlawful_images} > {optimum.unlawful_images}",
        "true masks refused": refused,
        "learn s": seconds,
        "MB": kilobytes / 1024,
    }


def measure_landsat(folder, output):
    """Beside a random forest on the bands, with the same polygons held out from both."""
    from sklearn.ensemble import RandomForestClassifier

    files = sorted(folder.glob("lsat7_*.tif"))
    scene = csp_iu.Scene.from_bands({f"b{file.stem[-2]}": file for file in files})
    pixels, kb = scene.raster.pixels, csp_iu.load_knowledge(LANDSAT)
    truth = (
        read_mask(folder / "landsat96_labelled_pixels.tif", kb).labels + 1
    ) * scene.raster.valid
    polygons = label(truth, connectivity=2)
    covers = np.zeros(polygons.max() + 1, int)
    covers[polygons] = truth
    # Each cover's polygons are dealt out in turn.
    parts = np.argsort(np.argsort(covers, kind="stable"))[polygons] % PARTS
    reported, ours, theirs = [], np.zeros_like(truth), np.zeros_like(truth)
    for part in range(PARTS):
        seen, unseen = (truth > 0) & (parts != part), (truth > 0) & (parts == part)
        learned = csp_iu.learn(scene, truth * seen, LANDSAT, output / f"landsat{part}.yaml")
        reported.append(learned.lessons.validation.accuracy)
        ours[unseen] = csp_iu.interpret(scene, learned.kb).label_map[unseen]
        forest = RandomForestClassifier(random_state=0).fit(pixels[seen], truth[seen])
        theirs[unseen] = forest.predict(pixels[unseen])
    return {
        "set": folder.name,
        "reported": "{:.1%} ({:.1%} to {:.1%})".format(*np.mean(reported, axis=0)),
        "optimum": 100 * (ours == truth)[truth > 0].mean(),
        "random forest": 100 * (theirs == truth)[truth > 0].mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*SETS, "landsat"]
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--backbone")
    parser.add_argument("--images", type=int, help="learn from only so many")
    parser.add_argument("--keep", type=Path, help="a folder for the knowledge bases")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        output = given.keep or Path(folder)
        for name in given.sets:
            if name == "landsat":
                row = isolated(measure_landsat, given.data / name, output)
            else:
                row = isolated(measure, given.data / name, output, given.backbone, given.images)
            show("Pixel accuracy and mean IoU in per cent", [row])


if __name__ == "__main__":
    main()
