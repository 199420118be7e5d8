"""Learn from each set's `train` folder and score on its `test` folder, against evidence alone.

python -m benchmarks.accuracy DATA [SET ...] [--backbone NAME] [--images N] [--keep DIR]
"""

import argparse
import resource
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.harness import isolated, show
from csp_iu.problem.pairs import paired
from csp_iu.tasks.evaluate import evaluate
from csp_iu.tasks.learn import learn

SEEDS = Path(__file__).parents[1] / "knowledge" / "seeds"
SETS = {"outdoor": "outdoor", "facades": "facade", "aerial": "aerial", "pines": "pines"}


def examples(folder, part, most=None):
    """The images and the masks: all, or so many at even steps."""
    if folder.name == "pines":
        return [folder / "image.npy"], [folder / f"{part}.png"]
    pairs = paired(folder / part / "images", folder / part / "masks")
    return zip(*(pairs[:: len(pairs) // most][:most] if most else pairs), strict=True)


def measure(folder, output, backbone, most):
    seed = SEEDS / f"{SETS[folder.name]}.yaml"
    start = time.process_time()
    learned = learn(*examples(folder, "train", most), seed, output / seed.name, backbone=backbone)
    seconds, usage = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF)
    evaluation = evaluate(*examples(folder, "test"), learned.kb)
    alone, optimum = evaluation.methods["evidence"], evaluation.methods["optimal"]
    return {
        "set": folder.name,
        "images": learned.images,
        **{name: 100 * score.accuracy for name, score in evaluation.methods.items()},
        "errors / evidence's": (1 - optimum.accuracy) / (1 - alone.accuracy),
        "IoU": 100 * optimum.mean_iou,
        "worse": 100 * evaluation.worse("optimal"),
        "unlawful": f"{alone.unlawful_images} > {optimum.unlawful_images}",
        "solve ms": 1000 * statistics.median(optimum.seconds),
        "learn s": seconds,
        "MB": usage.ru_maxrss / 1024,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(SETS), help=", ".join(SETS))
    parser.add_argument("--backbone")
    parser.add_argument("--images", type=int, help="learn from only so many")
    parser.add_argument("--keep", type=Path, help="a folder for the knowledge bases")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = given.keep or Path(folder), given.backbone, given.images
        rows = [isolated(measure, given.data / name, *settings) for name in given.sets]
    show("Pixel accuracy in per cent", rows)


if __name__ == "__main__":
    main()
