"""`outdoor-ranges` on labelled photos: the pixels right with its rules, and by its looks alone.

python -m benchmarks.ranges_accuracy DATA [--set test] [--knowledge outdoor-ranges]
"""

import argparse
from pathlib import Path

import csp_iu
from benchmarks.harness import show


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds outdoor/")
    parser.add_argument("--set", choices=("train", "test"), default="test")
    parser.add_argument("--knowledge", default="outdoor-ranges")
    arguments = parser.parse_args()
    folder = arguments.data / "outdoor" / arguments.set
    kb = csp_iu.load_knowledge(arguments.knowledge)

    photos = sorted((folder / "images").iterdir())
    masks = [folder / "masks" / f"{photo.stem}.png" for photo in photos]
    evaluation = csp_iu.evaluate(photos, masks, kb)
    proved = evaluation.methods["optimal"].statuses["optimal"]

    rows = []
    for title, method in (("looks alone", "evidence"), ("with rules", "optimal")):
        agreement = evaluation.methods[method].agreement
        recalls = zip(kb.label_names, agreement.producers_accuracy, strict=True)
        shares = {"all": agreement.accuracy, **dict(recalls)}
        rows.append({"": title} | {name: f"{share:.1%}" for name, share in shares.items()})
    show(f"Pixels right in {len(photos)} photos, of which {proved} are proved optimal", rows)


if __name__ == "__main__":
    main()
