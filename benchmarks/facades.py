"""What rectangular, aligned windows cost in accuracy: `facade-regular` beside `facade`.

python -m benchmarks.facades DATA
"""

import sys
import time
from pathlib import Path

import csp_iu
from benchmarks.harness import show


def measured(folder, name):
    masks, ragged, seconds = [], 0, 0
    photos = sorted((folder / "images").iterdir())
    for photo in photos:
        start = time.perf_counter()
        mask = csp_iu.interpret(csp_iu.Scene.from_image(photo), name).label_map
        seconds += time.perf_counter() - start
        broken = csp_iu.check(mask, "facade-regular").violations
        ragged += sum("window has rectangularity" in each.rule.source.text for each in broken)
        masks.append(mask)
    truth = [folder / "masks" / f"{photo.stem}.png" for photo in photos]
    scored = csp_iu.score(masks, truth, name, distances=False)
    return {
        "": name,
        "pixels right": f"{scored.accuracy:.2%}",
        "IoU of windows": f"{scored.by_label['window']['iou']:.1%}",
        "ragged windows": ragged,
        "seconds each": seconds / len(photos),
    }


if __name__ == "__main__":
    test = Path(sys.argv[1]) / "facades" / "test"
    show("The test facades", [measured(test, name) for name in ("facade", "facade-regular")])
