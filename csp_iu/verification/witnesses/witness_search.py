"""The search for scenes that obey a set of rules.

The optimiser proposes a labelling of a grid's cells. It is a witness only once the judge has
passed its pixels, with each object as a region, which is how `check` reads a mask.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget, progress
from csp_iu.geometry import Grid
from csp_iu.grounding import Origin, ground
from csp_iu.grounding.model import ground_rule
from csp_iu.judge import RuleContext, offences_against, violations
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
)
from csp_iu.scene import RegionGraph, instance_objects, mask_objects
from csp_iu.solvers.optimise import optimise
from csp_iu.verification.looks.feature_space import FeatureSpace
from csp_iu.verification.witnesses.demands import (
    is_about_size,
    reads_image,
    relaxed,
    single_demands,
)
from csp_iu.verification.witnesses.layouts import MOST_PIXELS, Layout, Layouts
from csp_iu.verification.witnesses.variations import Variations
from csp_iu.verification.witnesses.witness import Witness

_COLOURINGS = 8  # Colours are drawn at random, and rules with conditions pass only some.
_TILE_ROWS = 3  # enough for an enclosure
_STEPS_WITHOUT_GAIN = 150
_STARTS, _BEST_MOTIFS = 8, 4  # For each label, the local search starts twice from each of those.
_WEIGHT_OF_ARRANGEMENT = 3  # Sizes are easier to mend than which labels lie where.
_MOST_PIXELS_VARIED = 500_000  # Each step judges every pixel, so no scene grows past this.


class WitnessSearch:
    """Collects witnesses until they show each of the `wanted` labels, or with `just_one` any."""

    def __init__(
        self,
        space: FeatureSpace,
        rules: Sequence[Rule],
        colours: Sequence[Floats],
        wanted: Iterable[int],
        just_one: bool = False,
    ) -> None:
        self.wanted, self._just_one = set(wanted), just_one
        self.found: list[Witness] = []
        self.largest: tuple[int, ...] = (0,) * space.ndim
        self._space, self._colours = space, colours
        self._rules = single_demands(rules)
        self._weights = [
            (r, 1 if is_about_size(r) else _WEIGHT_OF_ARRANGEMENT) for r in self._rules
        ]
        self._kb = replace(space.kb, rules=tuple(rules), smoothing=0.0)
        self._needs_image = any(reads_image(space, rule.shape.conditions) for rule in rules)
        self._random = np.random.default_rng(0)
        # Cells are not the final regions, so bans with conditions are tried both on and off.
        guesses = (tuple(self._on_cells(self._rules, is_wary)) for is_wary in (True, False))
        self._guesses = list(dict.fromkeys(guesses))

    def run(self, layouts: Iterable[Layout], budget: Budget, patience: float) -> None:
        """`patience` is the seconds that one solve may take."""
        for layout in layouts:
            if not self.wanted or budget.spent:
                return
            if layout.pixels <= MOST_PIXELS:
                progress.info("trying a grid of %s cells", Grid.of(layout.ignored.shape))
                self.largest = max(self.largest, layout.ignored.shape[::-1], key=min)
                self._try(layout, budget, patience)

    def tile(self, motifs: Sequence[Ints], layouts: Layouts, budget: Budget) -> None:
        """Seek witnesses with many objects, by setting motifs of up to three rows side by side.

        Counts are what the optimiser finds hardest on a blank grid. So a local search adds and
        removes motifs, which obey the other rules, until the counts come out right.
        """
        tiles = list(map(_as_tile, motifs))
        random = np.random.default_rng(0)
        tiling: list[int] = []
        best, idle = math.inf, 0
        while self.wanted and idle < _STEPS_WITHOUT_GAIN and not budget.spent:
            trial, idle = _varied(tiling, len(tiles), random), idle + 1
            if not trial:
                continue
            cells = np.concatenate([tiles[each] for each in trial], axis=-1)
            layout = layouts.of_shape(*cells.shape)
            if layout.pixels > MOST_PIXELS:
                continue
            context, labels = self._scene(self._drawn(cells, layout))
            faults = sum(_faults(context, rule, labels) for rule in self._rules)
            faults += self.wanted.isdisjoint(cells.flat)
            if faults < best:
                idle = 0
            if faults <= best:
                tiling, best = trial, faults
            if not faults and self._offer(cells, layout):
                best = math.inf

    def adjust(
        self, motifs: Sequence[Ints], layouts: Layouts, variations: Variations, budget: Budget
    ) -> None:
        """Seek witnesses by changing the sizes, labels and colours of motifs, the best first.

        The optimiser takes all but the labels as given, so it seldom meets a rule on shape.
        """
        for label in sorted(self.wanted):
            if label not in self.wanted:  # An earlier witness has shown it.
                continue
            starts = self._ranked([each for each in motifs if label in each], layouts, budget)
            for distance, scene in islice(cycle(starts[:_BEST_MOTIFS]), _STARTS):
                if label in self.wanted:
                    self._descend(scene, distance, label, variations, budget)

    def _ranked(
        self, motifs: Sequence[Ints], layouts: Layouts, budget: Budget
    ) -> list[tuple[float, Witness]]:
        """Motifs as scenes with their distances, the nearest first. A witness ends the list."""
        scenes = []
        for cells in budget.until_spent(motifs):
            layout = replace(layouts.of_shape(*cells.shape), ignored=cells < 0)
            if layout.pixels <= MOST_PIXELS:
                scene = self._drawn(cells, layout)
                scenes.append((distance := self._distance(scene), scene))
                if not distance:
                    break
        return sorted(scenes, key=lambda each: each[0])

    def _descend(
        self, scene: Witness, distance: float, label: int, variations: Variations, budget: Budget
    ) -> None:
        """Take each variation that is no worse and still shows the label."""
        most_pixels, idle = max(scene.layout.pixels, _MOST_PIXELS_VARIED), 0
        while distance and idle < _STEPS_WITHOUT_GAIN and not budget.spent:
            trial, idle = variations.of(scene), idle + 1
            if label in trial.cells and trial.layout.pixels <= most_pixels:
                trial_distance = self._distance(trial, enough=distance)
                idle = 0 if trial_distance < distance else idle
                scene, distance = (
                    (trial, trial_distance) if trial_distance <= distance else (scene, distance)
                )
        if not distance:
            self._keep(scene)

    def refuse_unfit_rules(self, layouts: Layouts) -> None:
        """Raise the judge's own error for a rule that no scene suits, such as for its units."""
        layout = min(layouts.quick(), key=lambda each: each.pixels)
        violations(*self._scene(self._drawn(np.zeros(layout.ignored.shape, np.int64), layout)))

    def _distance(self, scene: Witness, enough: float = math.inf) -> float:
        """How far a scene is from a witness. Counting stops once it is past `enough`."""
        context, labels = self._scene(scene)
        distance = 0.0
        for rule, weight in self._weights:
            if faults := _faults(context, rule, labels):
                # A rule counts once, and a little more for each fault, since one change of size
                # may mend all its objects.
                distance += weight * (2 - 1 / (1 + faults))
            if distance > enough:
                break
        return distance

    def _on_cells(self, rules: Sequence[Rule], is_wary: bool) -> Iterator[Rule]:
        """The rules without their conditions. A wary guess takes a conditional ban to apply.

        Cells have no colours, so what is still left to read those is relaxed.
        """
        for rule in rules:
            shape = rule.shape
            if isinstance(shape, ObjectBound) and isinstance(related := shape.measure, Related):
                shape = replace(shape, measure=replace(related, relation=related.relation.base))
            elif isinstance(shape, PairBan):
                if shape.conditions and not is_wary:
                    continue
                shape = PairBan(shape.relation.base, self._between_labels(shape))
            plain = replace(rule, shape=shape)
            yield from relaxed(plain) if reads_image(self._space, shape.conditions) else [plain]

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
        if layout.ignored.size == 1:  # One cell needs no optimiser.
            for label in budget.until_spent(sorted(self.wanted)):
                self._offer(np.full(layout.ignored.shape, label), layout)
            return
        ids = np.arange(layout.ignored.size, dtype=np.int16).reshape(layout.ignored.shape)
        pixels = layout.enlarged(np.where(layout.ignored, -1, ids))
        graph = RegionGraph.from_segments(pixels, None, pixels >= 0, layout.grid)
        for rules in self._guesses:
            context = RuleContext(graph, replace(self._kb, rules=rules))
            model, sought = ground(context), set(self.wanted)
            while sought and self.wanted and not budget.spent:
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
            if self._keep(self._drawn(cells, layout)):
                return True
        return False

    def _keep(self, witness: Witness) -> bool:
        """Every witness comes through here, and is judged by the rules as they were given."""
        context, labels = self._scene(witness)
        if any(len(offences_against(context, rule, labels)) for rule in self._kb.rules):
            return False
        self.found.append(witness)
        self.wanted -= self.wanted if self._just_one else set(witness.labels)
        return True

    def _drawn(self, cells: Ints, layout: Layout) -> Witness:
        """A would-be witness, in colours that the looks admit."""
        bands = None if self._space.is_photo else self._space.bands
        grain = np.zeros(len(self._colours) + 1)
        return Witness(cells, layout, self._colouring(), grain, bands, self._needs_image)

    def _scene(self, witness: Witness) -> tuple[RuleContext, Ints]:
        """The objects of a witness as regions, and their labels."""
        mask, raster = witness.mask, witness.raster if self._needs_image else None
        grid, connectivity = witness.layout.grid, self._kb.connectivity
        label, ids = self._kb.instance_label, witness.instances(self._kb)
        if label is None or ids is None:
            graph = mask_objects(mask, connectivity, raster, grid)
        else:
            graph = instance_objects(mask, ids, label, connectivity, raster, grid)
        return RuleContext(graph, self._kb), graph.ids.astype(np.int64)

    def _colouring(self) -> Floats:
        table = np.zeros((len(self._colours) + 1, len(self._space.bands)))
        for row, examples in zip(table, self._colours, strict=False):
            if len(examples):
                row[:] = self._random.choice(examples)
            else:
                row[:] = self._random.integers(256, size=len(row))
        return table


def _as_tile(motif: Ints) -> Ints:
    """Stretched to one size along each axis but the last."""
    return motif[np.ix_(*(np.arange(_TILE_ROWS) * size // _TILE_ROWS for size in motif.shape[:-1]))]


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
