"""What do thirty labelled pictures teach? Learn a knowledge base, read it, and try it on new ones.

python examples/learn_from_examples.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from csp_iu import evaluate, learn

SEED = """\
labels: [sky, sea, boat]
segmenter: {method: slic, regions: 80}
evidence: {method: classifier, options: {hidden: 16}, copies: 1}
"""
COLOURS = np.array([(150, 180, 220), (110, 150, 200), (200, 90, 60)])
random = np.random.default_rng(0)


def seascape():
    mask = np.zeros((48, 64), np.uint8)
    mask[random.integers(12, 22) :] = 1
    top, left = random.integers(28, 36), random.integers(4, 44)
    mask[top : top + 8, left : left + 16] = 2
    noisy = COLOURS[mask] + random.normal(0, 12, (48, 64, 3))
    return noisy.clip(0, 255).astype(np.uint8), mask


images, masks = zip(*(seascape() for _ in range(40)), strict=True)
with TemporaryDirectory() as folder:
    (seed := Path(folder, "seed.yaml")).write_text(SEED)
    kb = learn(images[:30], masks[:30], seed, Path(folder, "coast.yaml")).kb
    print(kb.path.read_text())
    for name, score in evaluate(images[30:], masks[30:], kb).methods.items():
        print(f"{name:<11}{score.accuracy:.1%}, {score.violations.total()} violations")
