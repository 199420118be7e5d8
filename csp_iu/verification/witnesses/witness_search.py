"""The search for scenes that obey a set of rules.

The optimiser proposes a labelling of a grid's cells. It is a witness only once the judge has
passed its pixels, with each patch of one label as a region, which is how `check` reads a mask.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget, progress
from csp_iu.grounding import Origin, ground
from csp_iu.grounding.model import ground_rule
from csp_iu.judge import RuleContext, offences_against
from csp_iu.language import (
    Exclusion,
    LabelSet,
    Matrix,
    ObjectBound,
    PairBan,
    Related,
    Rule,
    Source,
    Tally,
    Total,
    used_features,
)
from csp_iu.scene import Raster, RegionGraph
from csp_iu.solvers.optimise import optimise
from csp_iu.verification.looks.feature_space import FeatureSpace
from csp_iu.verification.witnesses.layouts import MOST_PIXELS, Layout, Layouts

_COLOURINGS = 8  # Colours are drawn at random, and rules with conditions pass only some.
_TILE_ROWS = 3  # enough for an enclosure
_STEPS_WITHOUT_GAIN = 150


@dataclass(frozen=True, eq=False)
class Witness:
    """A scene that obeys every hard rule.

    `cells` holds label positions, or -1 where ignored. `colours` (labels + 1, bands) gives each
    label band values that one of its looks admits, where any are known. `bands` is None for a
    photo. `needs_image` says that the rules read those values.
    """

    cells: Ints
    layout: Layout
    colours: Floats
    bands: tuple[str, ...] | None
    needs_image: bool

    @property
    def labels(self) -> list[int]:
        return [label for label in np.unique(self.cells).tolist() if label >= 0]

    @property
    def mask(self) -> Ints:
        """Each pixel's label position, or -1."""
        return self.layout.enlarged(self.cells.astype(np.int16))

    @property
    def raster(self) -> Raster:
        colours = self.colours if self.bands else self.colours.round().astype(np.uint8)
        return Raster(colours[self.mask], bands=self.bands)


class WitnessSearch:
    """Collects witnesses until they show each of the `wanted` labels."""

    def __init__(
        self,
        space: FeatureSpace,
        rules: Sequence[Rule],
        colours: Sequence[Floats],
        wanted: set[int],
    ) -> None:
        self.wanted = set(wanted)
        self.found: list[Witness] = []
        self.largest: tuple[int, ...] = (0, 0)
        self._space, self._colours = space, colours
        self._kb = replace(space.kb, rules=tuple(rules), smoothing=0.0)
        of_masks = set(RegionGraph.grid(1, 1).feature_names) - set(space.bands)
        self._needs_image = not used_features(self._kb, looks=False) <= of_masks
        self._random = np.random.default_rng(0)
        # Cells are not the final regions, so bans with conditions are tried both on and off.
        guesses = (tuple(self._on_cells(rules, is_wary)) for is_wary in (True, False))
        self._guesses = list(dict.fromkeys(guesses))

    def run(
        self, layouts: Iterable[Layout], budget: Budget, patience: float, *, just_one: bool = False
    ) -> None:
        """`patience` is the seconds that one solve may take."""
        for layout in layouts:
            if not self.wanted or budget.spent or (just_one and self.found):
                return
            if layout.pixels <= MOST_PIXELS:
                progress.info("trying a grid of %dx%d cells", *layout.ignored.shape[::-1])
                self.largest = max(self.largest, layout.ignored.shape[::-1], key=min)
                self._try(layout, budget, patience)

    def tile(self, motifs: Sequence[Ints], layouts: Layouts, budget: Budget) -> None:
        """Seek witnesses with many objects, by setting motifs of up to three rows side by side.

        Counts are what the optimiser finds hardest on a blank grid. So a local search adds and
        removes motifs, which obey the other rules, until the counts come out right.
        """
        tiles = [each[np.arange(_TILE_ROWS) * len(each) // _TILE_ROWS] for each in motifs]
        random = np.random.default_rng(0)
        tiling: list[int] = []
        best, idle = math.inf, 0
        while self.wanted and idle < _STEPS_WITHOUT_GAIN and not budget.spent:
            trial, idle = _varied(tiling, len(tiles), random), idle + 1
            if not trial:
                continue
            cells = np.hstack([tiles[each] for each in trial])
            layout = layouts.of_shape(*cells.shape)
            if layout.pixels > MOST_PIXELS:
                continue
            context, labels = self._scene(self._drawn(cells, layout))
            faults = sum(_faults(context, rule, labels) for rule in self._kb.rules)
            faults += self.wanted.isdisjoint(labels.tolist())
            if faults < best:
                idle = 0
            if faults <= best:
                tiling, best = trial, faults
            if not faults and self._offer(cells, layout):
                best = math.inf

    def _on_cells(self, rules: Sequence[Rule], is_wary: bool) -> Iterator[Rule]:
        """The rules without their conditions. A wary guess takes a conditional ban to apply."""
        for rule in rules:
            shape = rule.shape
            if isinstance(shape, ObjectBound) and isinstance(related := shape.measure, Related):
                shape = replace(shape, measure=replace(related, relation=related.relation.base))
            elif isinstance(shape, PairBan):
                if shape.conditions and not is_wary:
                    continue
                shape = PairBan(shape.relation.base, self._between_labels(shape))
            yield replace(rule, shape=shape)

    def _between_labels(self, ban: PairBan) -> Exclusion | Matrix:
        """Touching cells of one label merge, so a label is not held against itself."""
        if not ban.table.opposes_itself:
            return ban.table
        pairs = ban.table.banned_pairs(len(self._kb.labels))
        labels = tuple(sorted({label for pair in pairs for label in pair}))
        banned = {(a, b) for a, b in pairs if a != b}
        rows = (tuple(-1.0 if (a, b) in banned else 1.0 for b in labels) for a in labels)
        return Matrix(labels, tuple(rows))

    def _try(self, layout: Layout, budget: Budget, patience: float) -> None:
        ids = np.arange(layout.ignored.size, dtype=np.int16).reshape(layout.ignored.shape)
        pixels = layout.enlarged(np.where(layout.ignored, -1, ids))
        graph = RegionGraph.from_segments(pixels, None, pixels >= 0, layout.grid)
        for rules in self._guesses:
            context = RuleContext(graph, replace(self._kb, rules=rules))
            model, sought = ground(context), set(self.wanted)
            while sought and not budget.spent:
                shown = Rule(
                    Source("shown"), Total(LabelSet(tuple(sorted(sought))), Tally(1, None))
                )
                goal = ground_rule(context, shown, Origin("rule", shown.source, shown))
                network = model.network_of([*model.statements, goal])
                solution = optimise(network, Budget(min(budget.remaining, patience)))
                if solution.interrupted:
                    raise KeyboardInterrupt
                if solution.labels is None:
                    break
                cells = np.full(ids.shape, -1)
                cells[~layout.ignored] = solution.labels
                sought -= set(solution.labels.tolist())
                self._offer(cells, layout)

    def _offer(self, cells: Ints, layout: Layout) -> bool:
        """Keep a labelling of cells as a witness, if the judge passes it in some colours."""
        for _ in range(_COLOURINGS if self._needs_image else 1):
            witness = self._drawn(cells, layout)
            context, labels = self._scene(witness)
            if not any(len(offences_against(context, rule, labels)) for rule in self._kb.rules):
                self.found.append(witness)
                self.wanted -= set(witness.labels)
                return True
        return False

    def _drawn(self, cells: Ints, layout: Layout) -> Witness:
        """A would-be witness, in colours that the looks admit."""
        bands = None if self._space.is_photo else self._space.bands
        return Witness(cells, layout, self._colouring(), bands, self._needs_image)

    def _scene(self, witness: Witness) -> tuple[RuleContext, Ints]:
        """The patches of a witness as regions, and their labels."""
        mask, raster = witness.mask, witness.raster if self._needs_image else None
        graph = RegionGraph.from_segments(mask, raster, mask >= 0, witness.layout.grid)
        return RuleContext(graph, self._kb), graph.ids.astype(np.int64)

    def _colouring(self) -> Floats:
        table = np.zeros((len(self._colours) + 1, len(self._space.bands)))
        for row, examples in zip(table, self._colours, strict=False):
            if len(examples):
                row[:] = self._random.choice(examples)
            else:
                row[:] = self._random.integers(256, size=len(row))
        return table


def _varied(tiling: list[int], tiles: int, random: np.random.Generator) -> list[int]:
    """A copy in which up to two tiles in a row have given way to up to two others."""
    start = random.integers(len(tiling) + 1)
    added = random.integers(tiles, size=random.integers(0 if tiling else 1, 3)).tolist()
    return [*tiling[:start], *added, *tiling[start + random.integers(3) :]]


def _faults(context: RuleContext, rule: Rule, labels: Ints) -> float:
    """The number of offences or, for a count, of objects too few or too many."""
    offences = offences_against(context, rule, labels)
    if rule.tally is None or not len(offences):
        return len(offences)
    (least, most), number = rule.tally, float(offences.measured[0])
    return least - number if most is None or number < least else number - most
