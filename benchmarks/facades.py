"""What rectangular, aligned windows cost in accuracy: `facade-regular` beside `facade`.

python -m benchmarks.facades DATA
"""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

import csp_iu
from benchmarks.harness import show

WINDOW, LABELS = 0, 8


def measured(folder, name):
    right = labelled = both = either = ragged = seconds = 0
    photos = sorted((folder / "images").iterdir())
    for photo in photos:
        truth = np.asarray(Image.open(folder / "masks" / f"{photo.stem}.png"))
        start = time.perf_counter()
        mask = csp_iu.interpret(csp_iu.Scene.from_image(photo), name).label_map
        seconds += time.perf_counter() - start
        broken = csp_iu.check(mask, "facade-regular").violations
        ragged += sum("window has rectangularity" in each.rule.source.text for each in broken)
        mask, truth = mask[truth < LABELS], truth[truth < LABELS]
        right, labelled = right + (mask == truth).sum(), labelled + truth.size
        both += ((mask == WINDOW) & (truth == WINDOW)).sum()
        either += ((mask == WINDOW) | (truth == WINDOW)).sum()
    return {
        "": name,
        "pixels right": f"{right / labelled:.2%}",
        "IoU of windows": f"{both / either:.1%}",
        "ragged windows": ragged,
        "seconds each": seconds / len(photos),
    }


if __name__ == "__main__":
    test = Path(sys.argv[1]) / "facades" / "test"
    show("The test facades", [measured(test, name) for name in ("facade", "facade-regular")])
