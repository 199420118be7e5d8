"""What top-down refinement gains on the outdoor test photos, against the bottom-up result.

python benchmarks/refine.py DATA [KB ...] [--images N]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from accuracy import examples
from harness import show

from csp_iu import Scene, interpret, load_knowledge
from csp_iu.io.masks import read_mask
from csp_iu.metrics import correct_pixels, truth_histogram


def measure(pair, kb, refine):
    """Right, attainable and labelled pixels, regions, and seconds."""
    start = time.process_time()
    result = interpret(Scene.from_image(pair[0]), kb, refine=refine)
    seconds, graph = time.process_time() - start, result.problem.graph
    truth = truth_histogram(graph, read_mask(pair[1], kb).labels, len(kb.labels))
    right = 0 if result.labels is None else correct_pixels(truth, result.labels)
    return right, truth.max(axis=1).sum(), truth.sum(), len(graph), seconds


def rows(pairs, name):
    kb = load_knowledge(name)
    measure(pairs[0], kb, True)  # Loads the weights and the kernels.
    plain, refined = (np.array([measure(pair, kb, on) for pair in pairs]) for on in (False, True))
    for control, figures in (("bottom-up", plain), ("refined", refined)):
        right, attainable, labelled, regions, seconds = figures.mean(axis=0)
        yield {
            "knowledge": name,
            "control": control,
            "accuracy": f"{100 * right / labelled:.2f}",
            "best possible": f"{100 * attainable / labelled:.2f}",
            "better": int((figures[:, 0] > plain[:, 0]).sum()),
            "worse": int((figures[:, 0] < plain[:, 0]).sum()),
            "regions": regions,
            "ms": 1000 * seconds,
            "time / bottom-up's": seconds / plain[:, -1].mean(),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("knowledge", nargs="*", default=["outdoor", "outdoor-ranges"])
    parser.add_argument("--images", type=int, help="only so many, at even steps")
    given = parser.parse_args()
    pairs = list(zip(*examples(given.data / "outdoor", "test", given.images), strict=True))
    show(f"{len(pairs)} photos", [row for name in given.knowledge for row in rows(pairs, name)])


if __name__ == "__main__":
    main()
