"""The GeoPackages that each task writes for a map, and the layers in them."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from shutil import copyfile
from typing import TYPE_CHECKING

import numpy as np

from csp_iu.errors import MissingExtraError
from csp_iu.io.runs.names import CHANGE_LAYERS, PARCELS, VIOLATION_LAYERS, Outputs
from csp_iu.io.runs.run import amending
from csp_iu.io.vectors.geopackage import clear_history, set_column
from csp_iu.io.vectors.writing import can_write_layers, new_package, write_package
from csp_iu.judge import RuleContext
from csp_iu.tasks.layers.parcels import Parcels
from csp_iu.tasks.layers.violations import violations_layer

if TYPE_CHECKING:
    from csp_iu.tasks.check import Check
    from csp_iu.tasks.interpretation import Interpretation
    from csp_iu.tasks.repair import Repair

_log = logging.getLogger(__name__)


def write_check_layers(check: "Check", outputs: Outputs) -> Iterator[Path]:
    path, verdict = outputs.files.get(VIOLATION_LAYERS), (check.context, check.labels)
    if path and (check.violations or check.parcels) and gets_layers(check.context):
        severities = np.array([each.severity for each in check.violations], np.float64)
        layers = [violations_layer(*verdict, check.violations, severities)]
        if check.parcels is not None:
            layers.append(check.parcels.judged(*verdict, check.violations, check.accepted))
        yield write_package(path, layers)


def revise_severities(path: Path, severities: Sequence[float]) -> None:
    """A check's layers are written before the other masks, by which it is rated, are known."""
    with amending(path), new_package(path) as package:
        copyfile(path, package)
        set_column(package, "violations", "severity", severities)
        clear_history(package)


def write_repair_layers(repair: "Repair", outputs: Outputs) -> Iterator[Path]:
    from csp_iu.tasks.layers.changes import changes_layer  # Other tasks need not load `repairing`.

    if (after := repair.after) is None or not gets_layers(after.context):
        return
    layers = [changes_layer(repair.before, after, repair.changes)]
    if repair.violations:
        layers.append(violations_layer(after.context, after.labels, repair.violations))
    yield write_package(outputs.files[CHANGE_LAYERS], layers)
    if (parcels := Parcels.of(mask=repair.given)) is not None:
        layer = parcels.relabelled(repair.shapes, repair.before.scores)
        yield write_package(outputs.files[PARCELS], [layer])


def write_parcels(result: "Interpretation", path: Path) -> Iterator[Path]:
    parcels, labelling = Parcels.of(result.problem.scene.segments), result.labelling
    if parcels is not None and labelling is not None and gets_layers(labelling[0]):
        yield write_package(path, [parcels.labelled(*labelling, result.confidence)])


def gets_layers(context: RuleContext) -> bool:
    """Whether this is a map, and the libraries that write layers are there."""
    if context.georeference is None:
        return False
    if not (is_able := can_write_layers()):
        _log.info("%s.", MissingExtraError("Writing a map's layers for a GIS", "geo"))
    return is_able
