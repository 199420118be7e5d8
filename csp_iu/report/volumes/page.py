"""A study as a page that works offline. Labels travel as runs, and the scan reduced."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from csp_iu.arrays import Bools, Ints
from csp_iu.report.account import Account
from csp_iu.report.pages import data_url, packed, render
from csp_iu.report.volumes.framing import CONTEXT, least_close_up, overview
from csp_iu.report.volumes.places import Finding
from csp_iu.report.volumes.planes import planes_of, point_map, voxel_sides
from csp_iu.report.volumes.scan import Scan
from csp_iu.report.volumes.study import Labelling, Study
from csp_iu.scene.runs import Runs

# A run takes about two bytes of the page, and a voxel of the scan a quarter of one.
MOST_RUNS = 4_000_000
MOST_SCAN_VOXELS = 8_000_000
MOST_PLACES = 100_000  # listed for each finding
_MOST_LOSSLESS_VOXELS = 200_000
_NOWHERE = (-1, -1, -1)


def volume_page(
    study: Study,
    name: str,
    status: str,
    facts: Mapping[str, float],
    has_index: bool,
    account: Account | None = None,
) -> str:
    """`facts` are figures to list, by name. An interpretation has an `account`."""
    grid, whole = study.grid, overview(study)
    origin, steps = point_map(grid)
    first, *others = study.labellings
    data = {
        "shape": grid.shape,
        "sides": voxel_sides(grid).tolist(),
        "origin": origin.tolist(),
        "steps": steps.tolist(),
        "planes": [plane._asdict() for plane in planes_of(grid)],
        "overview": {"index": whole.voxel.tolist(), "box": whole.box.tolist()},
        "closeUp": {"context": CONTEXT, "least": least_close_up(grid, whole)},
        "labels": [swatch._asdict() for swatch in study.swatches],
        "background": study.background,
        "labellings": [
            _labelling(first, _in_findings(study)),
            *(_labelling(each, np.zeros(len(each.labels), np.bool_)) for each in others),
        ],
        "findings": list(map(_finding, study.findings)),
        "scan": study.scan and _scan(study.scan, voxel_sides(grid).tolist()),
    }
    return render(
        "volume.html",
        account=account,
        has_index=has_index,
        has_points=any(place.at for each in study.findings for place in each.places),
        study=study,
        name=name,
        status=status,
        facts=facts,
        planes=planes_of(grid),
        legend=_legend(study),
        most_places=MOST_PLACES,
        data=data,
    )


def _in_findings(study: Study) -> Bools:
    marked = np.zeros(len(study.labellings[0].labels), np.bool_)
    for finding in study.findings:
        marked[np.concatenate([place.regions for place in finding.places])] = True
    return marked


def _labelling(labelling: Labelling, kept_apart: Bools) -> dict[str, Any]:
    """Runs of *keys*, which go on across lines. Key 0 is no label, and key 1 the first label.

    Instances and the regions that are `kept_apart` have keys of their own, after the labels'.
    """
    graph, labels = labelling.graph, labelling.labels
    apart = np.flatnonzero(kept_apart | (graph.instances is not None))
    shared = np.arange(-1, labels.max(initial=-1) + 1)
    key_of = labelling.padded + 1
    key_of[apart] = len(shared) + np.arange(len(apart))
    step = 1
    lengths, keys = _joined(np.diff(graph.runs.starts), key_of[graph.runs.region])
    while len(keys) > MOST_RUNS:
        step = max(step + 1, math.ceil(step * math.cbrt(len(keys) / MOST_RUNS)))
        lengths, keys = _sampled(graph.runs, key_of, step)
    return {
        "step": step,
        "lengths": packed(lengths, np.int32),
        "keys": packed(keys, np.int32),
        "labelOfKey": packed(np.concatenate([shared, labels[apart]]), np.int16),
        "regionOfKey": packed(np.append(np.full_like(shared, -1), apart), np.int32),
        "hasInstances": graph.instances is not None,
    }


def _joined(lengths: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Runs, with those that follow each other and have one key joined."""
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return np.add.reduceat(lengths, firsts), keys[firsts]


def _sampled(runs: Runs, key_of: Ints, step: int) -> tuple[Ints, Ints]:
    """The runs of every `step`-th voxel along each axis."""
    depth, height, width = runs.shape
    cells = (np.arange(0, height, step)[:, None] * width + np.arange(0, width, step)).ravel()
    slices = [
        _joined(np.ones_like(cells), key_of[runs.regions_at(cells + index * height * width)])
        for index in range(0, depth, step)
    ]
    lengths, keys = map(np.concatenate, zip(*slices, strict=True))
    return lengths, keys


def _finding(finding: Finding) -> dict[str, Any]:
    places = finding.places[:MOST_PLACES]
    texts = json.dumps([place.text for place in places]).encode()
    return {
        "points": packed([place.at or _NOWHERE for place in places], np.int32),
        "voxels": packed([place.voxels for place in places], np.int32),
        "texts": packed(np.frombuffer(texts, np.uint8), np.uint8),
        "regions": packed(np.concatenate([place.regions for place in places]), np.int32),
        "regionCounts": packed([len(place.regions) for place in places], np.int32),
    }


def _scan(scan: Scan, sides: Sequence[float]) -> dict[str, Any]:
    """Its reduced slices as the tiles of one picture. The finest axis is thinned first."""
    steps = np.ones(3, np.int64)
    while (shape := -(-np.array(scan.values.shape) // steps)).prod() > MOST_SCAN_VOXELS:
        steps[np.where(shape > 1, steps * sides, np.inf).argmin()] += 1
    depth, height, width = shape.tolist()
    columns = math.ceil(math.sqrt(depth * height / width))
    tiles = Image.new("L", (columns * width, math.ceil(depth / columns) * height))
    for number in range(depth):
        grey = scan.grey((number * steps[0], *(slice(None, None, step) for step in steps[1:])))
        row, column = divmod(number, columns)
        tiles.paste(Image.fromarray(grey), (column * width, row * height))
    return {
        "url": data_url(tiles, lossless=shape.prod() <= _MOST_LOSSLESS_VOXELS),
        "shape": shape.tolist(),
        "steps": steps.tolist(),
        "columns": columns,
    }


def _legend(study: Study) -> list[dict[str, Any]]:
    """The labels that some labelling has, with their voxels in each that is shown at first."""
    length = len(study.swatches) + 1
    areas = np.array(
        [np.bincount(each.labels + 1, each.graph.area, length)[1:] for each in study.labellings]
    )
    return [
        {"position": at, "swatch": study.swatches[at], "voxels": areas[: len(study.shown), at]}
        for at in np.flatnonzero(areas.any(axis=0)).tolist()
    ]
