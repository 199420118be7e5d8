"""How many spoiled masks `check` puts first, under rules learned from other masks.

    python -m benchmarks.audit DATA [--split held-out|test] [--draws N] [--out DIR]

`held-out` learns from two thirds of the outdoor training masks and spoils among the rest, and is
for development. `test` learns from all of them, and tries the other sets' hard rules too.
`--out` keeps the first draw and its audit page.
"""

import argparse
import subprocess
import sys
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import csp_iu
from benchmarks.harness import show
from benchmarks.spoiling import MISTAKES, spoiled

SEEDS = Path(__file__).parents[1] / "knowledge" / "seeds"
SEED = SEEDS / "outdoor.yaml"
OTHER_SETS = {"facades": "facade.yaml", "aerial": "aerial.yaml"}
SPOILED, FIRST, TARGET = 15, 20, 12


def split(data, name):
    """The masks to learn from, and those to check."""
    train = sorted((data / "outdoor/train/masks").glob("*.png"))
    if name == "test":
        return train, sorted((data / "outdoor/test/masks").glob("*.png"))
    return [path for path in train if path not in train[::3]], train[::3]


def draw(masks, labels, random):
    """Mistakes and spoiled masks, by position. The kinds take turns, in a random order."""
    chosen, order = {}, iter(random.permutation(len(masks)).tolist())
    for kind in islice(cycle(random.permutation(len(MISTAKES))), SPOILED):
        for position in order:
            if (mask := spoiled(masks[position], MISTAKES[kind], labels, random)) is not None:
                chosen[position] = MISTAKES[kind].__name__, mask
                break
    return chosen


def first_places(checks):
    """The positions of the worst checks. `audit` keeps each one's owner."""
    positions = {check.owner: position for position, check in enumerate(checks)}
    return [positions[check.owner] for check in csp_iu.audit(checks)[:FIRST]]


def write_page(folder, paths, masks, kb):
    (folder / "masks").mkdir(parents=True, exist_ok=True)
    for path, mask in zip(paths, masks, strict=True):
        Image.fromarray(mask).save(folder / "masks" / path.name)
    images = paths[0].parents[1] / "images"
    options = ["-k", kb.path, "--image", images, "-o", folder / "audit"]
    subprocess.run([sys.executable, "-m", "csp_iu", "check", folder / "masks", *options])


def refusals(data, name, folder):
    """How many true test masks break a hard rule that the training masks gave."""
    seed, output = SEEDS / OTHER_SETS[name], folder / f"{name}.yaml"
    kb = csp_iu.learn_rules(data / name / "train/masks", seed, output).kb
    checks = [csp_iu.check(path, kb) for path in (data / name / "test/masks").glob("*.png")]
    return {
        "set": name,
        "rules": len(kb.rules),
        "hard": sum(rule.is_hard for rule in kb.rules),
        "invalid": f"{sum(not each.passed for each in checks)} of {len(checks)}",
    }


def main(data, name, draws, folder, has_page):
    examples, paths = split(data, name)
    start = time.perf_counter()
    kb = csp_iu.learn_rules(examples, SEED, folder / "rules.yaml").kb
    seconds = time.perf_counter() - start
    masks, labels = [np.array(Image.open(path)) for path in paths], np.arange(len(kb.labels))
    clean = [csp_iu.check(mask, kb) for mask in masks]
    hits, made, found = [], Counter(), Counter()
    for number in range(draws):
        chosen = draw(masks, labels, np.random.default_rng(number))
        checks = list(clean)
        for position, (_, mask) in chosen.items():
            checks[position] = csp_iu.check(mask, kb)
        first = first_places(checks)
        hits.append(len(chosen.keys() & first))
        made.update(kind for kind, _ in chosen.values())
        found.update(chosen[position][0] for position in first if position in chosen)
        if number == 0 and has_page:
            given = [chosen[at][1] if at in chosen else mask for at, mask in enumerate(masks)]
            write_page(folder, paths, given, kb)
            kinds = {position: kind for position, (kind, _) in chosen.items()}
            rows = [{"mask": paths[at].name, "spoiled": kinds.get(at)} for at in first]
            show("The first draw", rows)
    summary = {
        "learned from": len(examples),
        "seconds": seconds,
        "rules": len(kb.rules),
        "hard": sum(rule.is_hard for rule in kb.rules),
        "unspoiled and valid": f"{sum(each.passed for each in clean)} of {len(clean)}",
        f"of {SPOILED} in the first {FIRST}": float(np.mean(hits)),
        "range": f"{min(hits)} to {max(hits)}",
        f"draws with {TARGET} or more": f"{sum(each >= TARGET for each in hits)} of {draws}",
    }
    show(f"Spoiled masks: {name}", [summary])
    names = [mistake.__name__ for mistake in MISTAKES if made[mistake.__name__]]
    rows = [{"mistake": each, "found": f"{found[each] / made[each]:.0%}"} for each in names]
    show("By mistake", rows)
    if name == "test":
        show("True masks of other sets", [refusals(data, each, folder) for each in OTHER_SETS])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("held-out", "test"), default="held-out")
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(
            given.data, given.split, given.draws, given.out or Path(scratch), given.out is not None
        )
