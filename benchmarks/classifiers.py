"""Each classifier on the same descriptors of the outdoor photos, against the default.

python benchmarks/classifiers.py DATA [--images N] [--cache FILE.npz]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from accuracy import examples
from harness import show

from csp_iu import load_knowledge
from csp_iu.evidence.cascade import scaling_of, standardise
from csp_iu.evidence.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIER
from csp_iu.evidence.trained import read_weights, recipe_of
from csp_iu.metrics import Agreement, region_confusion
from csp_iu.problem.truth import read_example

ENTRIES = [*((name, {}) for name in CLASSIFIERS), ("bayes", {"covariance": "full"})]


def described(folder, part, most):
    """The descriptors of the labelled regions, and their pixels of each label."""
    kb = load_knowledge("outdoor")
    describer = read_weights(Path(recipe_of(kb).weights)).describer
    samples, truths = [], []
    for pair in zip(*examples(folder, part, most), strict=True):
        example = read_example(pair, kb)
        labelled = example.truth.any(axis=1)
        samples.append(describer.describe(describer.canvas(example.graph))[labelled])
        truths.append(example.truth[labelled])
    return np.concatenate(samples), np.concatenate(truths)


def measure(name, options, train, train_truth, test, test_truth):
    classifier, start = CLASSIFIERS[name], time.process_time()
    targets = train_truth.astype(np.float32)
    model = classifier.fit(train, targets, np.random.default_rng(0), **options)
    fitted = time.process_time()
    labels = classifier.predict(model, test).argmax(axis=1)
    agreement = Agreement.of(region_confusion(test_truth, labels))
    return {
        "classifier": " ".join([name, *options.values()]),
        "accuracy": 100 * agreement.accuracy,
        "IoU": 100 * agreement.mean_iou,
        "fit s": fitted - start,
        "ms for 500 regions": 500_000 * (time.process_time() - fitted) / len(test),
        "kB": sum(array.nbytes for array in model.values()) / 1000,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=int, default=98, help="fit to so many, at even steps")
    parser.add_argument("--cache", type=Path, help="keep the descriptors here for the next run")
    given = parser.parse_args()
    if given.cache and given.cache.exists():
        arrays = list(np.load(given.cache).values())
    else:
        folder = given.data / "outdoor"
        arrays = [*described(folder, "train", given.images), *described(folder, "test", None)]
        if given.cache:
            np.savez(given.cache, *arrays)
    scaling = scaling_of(arrays[0])
    for samples in arrays[::2]:
        standardise(samples, scaling)
    rows = [measure(name, options, *arrays) for name, options in ENTRIES]
    default = next(row for row in rows if row["classifier"] == DEFAULT_CLASSIFIER)
    for row in rows:
        row["errors / default's"] = (100 - row["accuracy"]) / (100 - default["accuracy"])
    show(f"Fitted to {len(arrays[0]):,} regions of {arrays[0].shape[1]:,} descriptors", rows)


if __name__ == "__main__":
    main()
