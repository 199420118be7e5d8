"""The user's own polygons, with what a result says of each."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints
from csp_iu.evidence import pool_scores
from csp_iu.io.masks import Mask
from csp_iu.io.segments import Segments
from csp_iu.io.vectors.styles import Category, Style
from csp_iu.io.vectors.writing import NewLayer
from csp_iu.judge import RuleContext, Violation
from csp_iu.judge.places import regions_at_fault
from csp_iu.scene import RegionGraph, ShapeGraph
from csp_iu.scene.runs import Runs, run_starts
from csp_iu.tasks.layers.columns import GREY, label_style, texts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from csp_iu.io.annotations.objects import LabelledShapes
    from csp_iu.io.vectors.originals import Originals

_VERDICTS = [
    Category("invalid", "breaks a hard rule", (213, 94, 0)),
    Category("accepted", "in the baseline", (240, 228, 66)),
    Category("valid", "valid", (86, 180, 233)),
    Category("", "not judged", GREY),
]

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Parcels:
    """Polygons that were given as segments, or as the shapes of the mask itself."""

    originals: "Originals"
    source: "Segments | LabelledShapes"

    @classmethod
    def of(cls, segments: Segments | None = None, mask: Mask | None = None) -> Self | None:
        """The polygons among a task's inputs. Segments come first."""
        if segments is not None and segments.polygons is not None:
            return cls(segments.polygons.originals, segments)
        if mask is not None and mask.shapes is not None and mask.shapes.drawing.originals:
            return cls(mask.shapes.drawing.originals, mask.shapes)
        return None

    def relabelled(self, after: "LabelledShapes | None", scores: NDArray[Any] | None) -> NewLayer:
        """The shapes of the mask, each with its label in `after`, if any changed, and before."""
        assert not isinstance(self.source, Segments)
        after, parcels = after or self.source, self._shape_parcels(self.source)
        names = np.full((2, len(self.originals.rows)), None, object)
        names[:, parcels] = _label_names(after), _label_names(self.source)
        columns = {"label": names[0], "label_before": names[1]}
        if scores is not None:
            columns["confidence"] = np.full(len(self.originals.rows), np.nan)
            means = pool_scores(scores, RegionGraph(self.originals.rows, self._runs, None))
            labels = np.array(after.labels, np.int64)
            columns["confidence"][parcels] = np.where(labels < 0, np.nan, means[parcels, labels])
        return self.originals.with_columns(columns, label_style("label", after.kb, names[0]))

    def labelled(self, context: RuleContext, labels: Ints, confidence: Floats | None) -> NewLayer:
        """Each with the label of most of its pixels, and its regions' mean confidence in that."""
        pixels = self._pixels_in(context.graph)
        columns, chosen = self._label_columns(context, labels, pixels)
        if confidence is not None:
            confidence = pixels @ confidence / np.maximum(columns["pixels"], 1)[:, None]
            own = confidence[np.arange(len(chosen)), chosen]
            columns["confidence"] = np.where(columns["pixels"] > 0, own, np.nan)
        if mixed := np.count_nonzero(columns["label_share"] < 1):
            _log.warning(
                "%d polygon(s) hold several labels, and go out with that of most of their pixels, "
                "which may break a rule; see `label_share`, and --objects for their parts.",
                mixed,
            )
        style = label_style("label", context.kb, columns["label"])
        return self.originals.with_columns(columns, style)

    def judged(
        self,
        context: RuleContext,
        labels: Ints,
        found: Sequence[Violation],
        accepted: Sequence[Violation],
    ) -> NewLayer:
        """Each with the violations in which its regions are at fault."""
        pixels, columns = self._pixels_in(context.graph), {}
        if isinstance(self.source, Segments):  # Otherwise the file has its labels already.
            columns = self._label_columns(context, labels, pixels)[0]
        own = _by_parcel(pixels, found)
        verdicts = texts(map(_verdict, own, _by_parcel(pixels, accepted)))
        verdicts[pixels.sum(axis=1) == 0] = None
        columns["verdict"] = verdicts
        columns["violations"] = np.array(list(map(len, own)), np.int64)
        columns["rules"] = texts(map(_rules_text, own))
        categories = [each for each in _VERDICTS if (each.value or None) in verdicts]
        return self.originals.with_columns(columns, Style("verdict", categories))

    def _label_columns(
        self, context: RuleContext, labels: Ints, pixels: "csr_array"
    ) -> tuple[dict[str, NDArray[Any]], Ints]:
        """The columns, and each label's position or -1."""
        names, count = texts([*context.kb.label_names, None]), len(context.kb.labels)
        by_label = pixels @ _table(np.arange(len(labels)), labels, 1, (len(labels), count))
        areas = by_label.toarray()
        total = areas.sum(axis=1)
        chosen = np.where(total > 0, areas.argmax(axis=1), -1)
        share = areas.max(axis=1) / np.where(total > 0, total, np.nan)
        return {"label": names[chosen], "label_share": share, "pixels": total}, chosen

    def _pixels_in(self, graph: RegionGraph) -> "csr_array":
        """(parcels, regions): the pixels that each two share."""
        cuts = np.union1d(self._runs.starts, graph.runs.starts)
        parcel, region = self._runs.regions_at(cuts[:-1]), graph.runs.regions_at(cuts[:-1])
        kept, lengths = (parcel >= 0) & (region >= 0), np.diff(cuts)
        entries = np.stack([parcel, region, lengths])[:, kept]
        if isinstance(graph, ShapeGraph) and not isinstance(self.source, Segments):
            entries = self._with_whole_shapes(entries, graph, self.source)
        parcel, region, lengths = entries
        return _table(parcel, region, lengths, (len(self.originals.rows), len(graph)))

    def _with_whole_shapes(
        self, entries: Ints, graph: ShapeGraph, shapes: "LabelledShapes"
    ) -> Ints:
        """A shape that is an object of its own counts whole, whatever lies on it."""
        assert graph.instances is not None
        instance = graph.instances.of_region
        regions = np.flatnonzero(instance >= 0)
        parcels = self._shape_parcels(shapes)[[each.position for each in shapes.objects]]
        whole = np.stack([parcels[instance[regions]], regions, graph.area[regions]])
        return np.hstack([entries[:, instance[entries[1]] < 0], whole])

    def _shape_parcels(self, shapes: "LabelledShapes") -> Ints:
        return self.originals.positions_of(np.array([each.row for each in shapes.drawing.shapes]))

    @cached_property
    def _runs(self) -> Runs:
        """The parcel on top at each pixel."""
        if isinstance(self.source, Segments):
            rows = self.source.ids
        else:
            drawing = self.source.drawing
            rows = drawing.painted((each.row for each in drawing.shapes), -1, np.int32)
        starts = run_starts(rows[..., None], None)
        parcel = self.originals.positions_of(rows.ravel()[starts[:-1]]).astype(np.int32)
        return Runs.from_regions(rows.shape, starts, parcel, len(self.originals.rows))


def _label_names(shapes: "LabelledShapes") -> NDArray[Any]:
    """An ignored shape keeps its class, so that it still cuts its hole when it is read back."""
    labelled = zip(shapes.drawing.shapes, shapes.labels, strict=True)
    names = shapes.kb.label_names
    return texts(names[at] if at >= 0 else shape.label or None for shape, at in labelled)


def _table(rows: Ints, columns: Ints, amounts: Ints | int, shape: tuple[int, int]) -> "csr_array":
    """A sparse table, in which the amounts for one cell add up."""
    from scipy.sparse import csr_array

    return csr_array((np.broadcast_to(amounts, len(rows)), (rows, columns)), shape)


def _by_parcel(pixels: "csr_array", found: Sequence[Violation]) -> list[list[Violation]]:
    faults = pixels @ _table(*regions_at_fault(found), 1, (pixels.shape[1], len(found)))
    faults.sort_indices()
    return [[found[at] for at in faults.indices[a:b]] for a, b in pairwise(faults.indptr)]


def _verdict(found: list[Violation], accepted: list[Violation]) -> str:
    if any(each.is_hard for each in found):
        return "invalid"
    return "accepted" if any(each.is_hard for each in accepted) else "valid"


def _rules_text(found: list[Violation]) -> str | None:
    titles = (each.rule.name or each.rule.source.text for each in found)
    return "; ".join(dict.fromkeys(titles)) or None
