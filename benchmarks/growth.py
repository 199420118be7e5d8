"""How time and memory grow with ten times the input.

    python -m benchmarks.growth DATA

The scene is a mosaic of DATA/outdoor/test/images under `outdoor-ranges`. Time is that of
`interpret` in a running process, and memory is the peak of what Python and NumPy allocate in it.
The other commands get a map, a volume or a series, alone and mirrored to ten times its size. Their
time is the processor's, and includes writing the results.
"""

import itertools
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import rasterio
from PIL import Image

import csp_iu
from benchmarks.harness import best_time, show
from benchmarks.masks import LAND_COVER, read_map
from benchmarks.pixel_grids import landsat, tissue
from benchmarks.series import IN_SPACE, IN_TIME, knowledge
from csp_iu.language import Method, Quantity

BASE = {"pixels": 1, "regions": 2_000, "rules": 40}


def rules(kb, number):
    relations = ("touches", "directly above", "mostly left of", "mostly above", "directly left of")
    triples = itertools.product(kb.label_names, relations, kb.label_names)
    sentences = [f"{a} seldom {relation} {b}" for a, relation, b in triples if a != b]
    added = csp_iu.add_rules(kb, list(itertools.islice(itertools.cycle(sentences), number)))
    light = tuple(replace(rule, weight=0.02) for rule in added.rules[len(kb.rules) :])
    return replace(kb, rules=kb.rules + light)


def measure(photos, pixels, regions, number):
    """`pixels` counts strips of ten photos."""
    image = np.hstack(photos[: 10 * pixels])
    kb = rules(csp_iu.load_knowledge("outdoor-ranges"), number)
    kb = replace(kb, segmenter=Method("slic", {"regions": regions}), border_depth=Quantity(3, "px"))

    def run():
        return csp_iu.interpret(csp_iu.Scene.from_image(image), kb)

    seconds, result = best_time(run, 3)
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak, result.status


def mirrored(array, times, axis=0):
    widths = [(0, (times - 1) * size * (at == axis)) for at, size in enumerate(array.shape)]
    return np.pad(array, widths, mode="symmetric")


def jobs(data, times, folder):
    """Each command's name, and a call that gives its result."""
    cover = csp_iu.add_rules(csp_iu.parse_knowledge(LAND_COVER), ["every object has area >= 7"])
    mask, truth = (
        mirrored(read_map(data / "landsat" / name), times)
        for name in ("forest-map.tif", "strata.tif")
    )
    scores = mirrored(next(landsat(data))[60:380, 60:420], times)
    yield "map: check", lambda: csp_iu.check(mask, cover)
    yield "map: repair", lambda: csp_iu.repair(mask, cover)
    yield "map: score", lambda: csp_iu.score(mask, truth, cover)
    yield "map: interpret scores", lambda: csp_iu.interpret(None, cover, scores)
    yield "map: explain", lambda: csp_iu.explain(None, cover, (50, 50), scores=scores)

    with rasterio.open(data / "series" / "amapa" / "lorenco.tif") as file:
        maps = mirrored(file.read(window=((500, 900), (400, 800))), times, axis=1)
    yield "series: check", lambda: csp_iu.check_series(maps, knowledge(IN_TIME + IN_SPACE))
    yield "series: repair", lambda: csp_iu.repair_series(maps, knowledge(IN_TIME + IN_SPACE))

    shares = mirrored(next(tissue(data))[60:120, 60:150, 50:140].astype(np.float32), times)
    brain = {"labels": ["fluid", "grey", "white"], "rules": ["every object has volume >= 30 mm3"]}
    volume, volume_scores = folder / f"{times}.nii", folder / f"scores-{times}.nii"
    nibabel.save(nibabel.Nifti1Image(shares.argmax(axis=-1).astype(np.uint8), np.eye(4)), volume)
    nibabel.save(nibabel.Nifti1Image(shares, np.eye(4)), volume_scores)
    yield "volume: check", lambda: csp_iu.check(volume, brain)
    yield "volume: repair", lambda: csp_iu.repair(volume, brain)
    yield "volume: score", lambda: csp_iu.score(volume, volume, brain)
    yield "volume: interpret scores", lambda: csp_iu.interpret(None, brain, volume_scores)


def processor_seconds(job):
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        job().save(folder)
        return time.process_time() - start


def command_rows(data):
    with tempfile.TemporaryDirectory() as folder:
        for (name, small), (_, large) in zip(
            *(jobs(data, n, Path(folder)) for n in (1, 10)), strict=True
        ):
            seconds = min(processor_seconds(small) for _ in range(3))
            more = min(processor_seconds(large) for _ in range(2))
            yield {"command": name, "seconds": seconds, "times the time": more / seconds}


def main(data):
    show("Ten times the input", list(command_rows(data)))
    paths = sorted((data / "outdoor/test/images").iterdir())[:100]
    photos = [np.asarray(Image.open(path).resize((320, 240))) for path in paths]
    seconds, peak, _ = measure(photos, *BASE.values())
    rows = []
    for grown in (["pixels"], ["regions"], ["rules"], ["pixels", "regions"]):
        sizes = [size * (10 if name in grown else 1) for name, size in BASE.items()]
        more_seconds, more_peak, status = measure(photos, *sizes)
        ratios = {"times the time": more_seconds / seconds, "times the memory": more_peak / peak}
        rows.append({"ten times the": " and ".join(grown), **ratios, "status": status})
    show(f"Growth from {1000 * seconds:.0f} ms and {peak / 1e6:.0f} MB", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
