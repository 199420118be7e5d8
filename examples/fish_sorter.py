"""Where should a sorter draw the line when a sea bass in a tin of salmon is the worse mistake?

Each fish is one pixel of a two-band image: its lightness and its width.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import csp_iu

SEED = """\
labels: [salmon, bass]
bands: [lightness, width]
segmenter: pixels
evidence:
  method: classifier
  classifier: bayes
  descriptors: [bands]
  stages: 1
  options:
    covariance: full
    loss: [[0, 1], [{cost}, 0]]  # a row for each true kind, a column for each decision
"""
MEANS, SPREADS = np.array([(4.0, 17.0), (6.5, 19.0)]), np.array([(1.2, 1.6), (1.5, 1.1)])
random = np.random.default_rng(0)


def catch():
    kinds = random.integers(2, size=(40, 50))
    return random.normal(MEANS[kinds], SPREADS[kinds]), kinds


known, (fish, kinds) = catch(), catch()
for cost in (1, 5):
    with TemporaryDirectory() as folder:
        (seed := Path(folder, "seed.yaml")).write_text(SEED.format(cost=cost))
        kb = csp_iu.learn(*known, seed, Path(folder, "fish.yaml")).kb
        # Neighbours on the belt say nothing of each other, so each fish is judged alone.
        sorted_as = csp_iu.interpret(csp_iu.Scene.from_image(fish), kb, method="plan").label_map
    bass, salmon = np.sum(sorted_as < kinds), np.sum(sorted_as > kinds)
    print(f"loss {cost}: {bass} bass sold as salmon, {salmon} salmon sold as bass")
