"""Rules that the evidence breaks widely: random sets on photos, and one at a time on small scenes.

    python -m benchmarks.hard_rules DATA [--split train]

The photos are DATA/outdoor/test/images, with the evidence of `outdoor`. The small scenes have a
dozen regions and random scores. Their peer is brute force, which prices every labelling.
"""

import argparse
import itertools
import statistics
import time
from pathlib import Path

import numpy as np

import csp_iu
from benchmarks.harness import show

PHOTOS, TIME_LIMIT, CLOSE = 40, 3, 0.02
LABELS = ["sky", "tree", "road", "grass", "water", "building", "mountain", "foreground"]
FORMS = [
    "at least {count} {a}",
    "every {a} has area <= {share}%",
    "every {a} has area >= 2%",
    "{a} always contains {b}",
    "{a} always inside {b}",
    "{a} always touches {b}",
    "every {a} has border with {b} >= 30%",
    "every column matches {a}* ({others})*",
    "at most 1 {a}",
    "{a} covers >= {share}%",
]
SMALL_SCENE_RULES = {
    "counts, areas and relations": [
        "every a touches exactly 2 b",
        "a always contains b",
        "at least 3 a",
        "a covers <= 30%",
        "every a has area <= 12%",
        "every a has border with b >= 60%",
        "every column matches a+ b+ a*",
        "a never centred above b",
    ],
    "shapes": [
        "a is nowhere thinner than 14 px",
        "a is equal in area",
        "every a has holes >= 1",
        "every object has elongation >= 2.5",
        "every object has solidity <= 0.8",
        "every object has height > 2 * width",
        "every object has thickness >= 25",
        "at least 2 a with elongation >= 3",
    ],
}


def random_rules(rng, labels, count):
    for form in rng.choice(FORMS, count, replace=False):
        a, b = rng.choice(labels, 2, replace=False)
        others = " | ".join(each for each in labels if each != a)
        figures = {"count": rng.integers(2, 5), "share": rng.choice([5, 10, 20])}
        yield form.format(a=a, b=b, others=others, **figures)


def photos_row(folder):
    rng, kb, results = np.random.default_rng(0), csp_iu.load_knowledge("outdoor"), []
    for path in rng.choice(sorted(folder.iterdir()), PHOTOS, replace=False):
        ruled = csp_iu.add_rules(kb, list(random_rules(rng, LABELS, rng.integers(3, 8))))
        scene = csp_iu.Scene.from_image(path)
        results.append(csp_iu.interpret(scene, ruled, time_limit=TIME_LIMIT))
    open_ones = [each for each in results if each.status != "infeasible"]
    gaps = [np.inf if each.labels is None else each.gap / each.cost for each in open_ones]
    return {
        "photos": PHOTOS,
        "proved infeasible": PHOTOS - len(open_ones),
        "lawful": sum(gap < np.inf for gap in gaps),
        "proved optimal": sum(each.status == "optimal" for each in results),
        "within 2%": sum(gap <= CLOSE for gap in gaps),
        "median gap": f"{statistics.median(gaps):.1%}",
    }


def small_scene(rng):
    rows, columns = (np.repeat(np.arange(cells), rng.integers(8, 16, cells)) for cells in (3, 4))
    segments = 4 * rows[:, None] + columns
    scene = csp_iu.Scene.from_image(np.zeros((*segments.shape, 3), np.uint8), segments)
    return scene, rng.dirichlet([1, 1], 12)[segments]


def small_scenes_row(family, rules):
    rng, ours, peers, proved = np.random.default_rng(0), [], [], 0
    for rule, weight in itertools.product(rules, (None, None, 2)):
        rule = rule if weight is None else {"rule": rule, "weight": weight}
        kb = csp_iu.load_knowledge({"labels": ["a", "b"], "smoothing": 0.05, "rules": [rule]})
        scene, scores = small_scene(rng)
        result = csp_iu.interpret(scene, kb, scores, time_limit=10)
        ours.append(result.seconds)
        proved += result.status in ("optimal", "infeasible")
        start, network = time.perf_counter(), result.problem.model.network
        least = min(map(network.cost, itertools.product((0, 1), repeat=len(network))))
        peers.append(time.perf_counter() - start)
        assert np.isclose(least, result.cost), rule
    return {
        "rules on": family,
        "proved": f"{proved} of {len(ours)}",
        "median ms": 1e3 * statistics.median(ours),
        "longest ms": 1e3 * max(ours),
        "brute force, median ms": 1e3 * statistics.median(peers),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    show("A dozen regions", [small_scenes_row(*each) for each in SMALL_SCENE_RULES.items()])
    show("Photos", [photos_row(arguments.data / "outdoor" / arguments.split / "images")])
