"""What a column pattern does to the accuracy of `facade`, alone and beside its learned rules.

python -m benchmarks.facade_pattern DATA [--set test] [--time-limit 60]
"""

import argparse
import statistics
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import csp_iu
from benchmarks.harness import show
from csp_iu.budget import Budget
from csp_iu.grounding import ground
from csp_iu.io.masks import read_mask
from csp_iu.judge import RuleContext
from csp_iu.judge.line_rules import offending_lines
from csp_iu.problem import prepare
from csp_iu.tasks.interpret import label_problem

PATTERNS = {
    "strict": "sky* roof* wall+ shop*",
    "storeys": "(sky | chimney)* (roof | chimney | window | balcony)* "
    "(wall | window | balcony)* (shop | door | wall)*",
    "loose": "(sky | chimney | roof)* (roof | chimney | window | balcony | wall)* "
    "(shop | door | wall | window)*",
}


def with_pattern(kb, name):
    return csp_iu.add_rules(kb, f"every column matches {PATTERNS[name]}")


def share_matching(masks, kb):
    """Of the columns of true masks, under a knowledge base whose one rule is a pattern."""
    checks = (csp_iu.check(mask, kb) for mask in masks)
    offending = [offending_lines(each.context, kb.rules[0].shape, each.labels) for each in checks]
    return 1 - np.concatenate(offending).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds facades/")
    parser.add_argument("--set", choices=("train", "test"), default="test")
    parser.add_argument("--time-limit", type=float, default=60)
    arguments = parser.parse_args()
    folder, facade = arguments.data / "facades", csp_iu.load_knowledge("facade")
    bare = replace(facade, rules=())

    masks = sorted((folder / "train" / "masks").iterdir())
    shares = {name: share_matching(masks, with_pattern(bare, name)) for name in PATTERNS}
    rows = [{"pattern": name, "columns": f"{share:.1%}"} for name, share in shares.items()]
    show("Columns of the training masks that match", rows)
    chosen = max(shares, key=shares.get)

    variants = {
        "no rules": bare,
        **{f"{name} pattern": with_pattern(bare, name) for name in PATTERNS},
        "learned rules": facade,
        f"learned rules, {chosen} pattern": with_pattern(facade, chosen),
    }
    runs = {name: [] for name in variants}
    for image in sorted((folder / arguments.set / "images").iterdir()):
        truth = read_mask(folder / arguments.set / "masks" / f"{image.stem}.png", facade).labels
        problem = prepare(csp_iu.Scene.from_image(image), bare)
        for name, kb in variants.items():
            start = time.process_time()
            model = ground(RuleContext(problem.graph, kb), problem.costs, problem.evidence.admitted)
            result = label_problem(replace(problem, model=model), Budget(arguments.time_limit))
            assert result.labels is not None, f"{image.name}, {name}: {result.status}"
            right = (result.position_map == truth)[truth >= 0]
            seconds = time.process_time() - start
            runs[name].append((right.sum(), right.size, result.status == "optimal", seconds))

    rows = []
    for name, images in runs.items():
        right, labelled, proved, seconds = zip(*images, strict=True)
        rows.append(
            {
                "": name,
                "pixels right": f"{sum(right) / sum(labelled):.2%}",
                "proved": f"{sum(proved)} of {len(proved)}",
                "median seconds": statistics.median(seconds),
                "most seconds": max(seconds),
            }
        )
    show(f"The {arguments.set} images", rows)


if __name__ == "__main__":
    main()
