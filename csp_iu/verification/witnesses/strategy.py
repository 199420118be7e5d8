"""The order in which to try the ways of finding witnesses, and what each starts from."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget
from csp_iu.language import Rule
from csp_iu.verification.looks.feature_space import FeatureSpace
from csp_iu.verification.witnesses.demands import is_about_size, relaxed, single_demands
from csp_iu.verification.witnesses.layouts import Layouts
from csp_iu.verification.witnesses.motifs import speck, stacks
from csp_iu.verification.witnesses.palettes import grains, palette
from csp_iu.verification.witnesses.variations import Variations
from csp_iu.verification.witnesses.witness_search import WitnessSearch

_SECONDS_FOR_A_GLANCE, _SECONDS_FOR_A_GRID = 0.3, 2.0


class Strategy:
    """Fills its `search` with witnesses. `colours` are examples of each label's looks."""

    def __init__(
        self,
        space: FeatureSpace,
        rules: Sequence[Rule],
        colours: Sequence[Floats],
        wanted: Iterable[int],
        budget: Budget,
        just_one: bool = False,
    ) -> None:
        self._space, self._rules, self._budget = space, single_demands(rules), budget
        self._labels, self._may_ignore = range(len(colours)), bool(space.kb.ignore)
        self._has_sizes = any(map(is_about_size, self._rules))
        for_colours = budget.portion(0.25)
        self._colours = [palette(space, rules, a, colours[a], for_colours) for a in self._labels]
        self.layouts = Layouts(rules, self._may_ignore, space.ndim)
        self.search = WitnessSearch(space, rules, self._colours, wanted, just_one)

    def glance(self) -> None:
        self.search.run(self.layouts.quick(), self._budget, _SECONDS_FOR_A_GLANCE)

    def search_locally(self) -> None:
        """For what the optimiser finds hard. Tiling is quicker, but changes no sizes."""
        if all(rule.shape.area_threshold for rule in self._rules if is_about_size(rule)):
            # No local search is likely to hit on an exact area.
            self.search.run(self.layouts.tailored(), self._budget, _SECONDS_FOR_A_GLANCE)
        steps = (self._adjust, self._tile) if self._has_sizes else (self._tile, self._adjust)
        for step in steps:
            step()

    def search_grids(self, most_grids: int | None = None) -> None:
        grids = islice(self.layouts.thorough(), most_grids)
        self.search.run(grids, self._budget, _SECONDS_FOR_A_GRID)

    def _tile(self) -> None:
        """For many objects. The tiles are plain motifs, and scenes that obey all but the counts."""
        counts = [rule for rule in self._rules if rule.tally and rule.tally.least > 1]
        if self.search.wanted and counts:
            uncounted = self._with([rule for rule in self._rules if not rule.tally], self._labels)
            uncounted.glance()
            many = sorted({label for rule in counts for label in rule.labels})
            motifs = [*self._plain_motifs(many), *(each.cells for each in uncounted.search.found)]
            self.search.tile(motifs, self.layouts, self._budget.portion(0.5))

    def _adjust(self) -> None:
        rules = self._rules
        if not self.search.wanted:
            return
        grid = next(self.layouts.quick()).grid
        motifs = list(stacks(rules, self._labels, grid)) or self._sizeless_scenes()
        motifs += self._plain_motifs(self._labels)
        painted = [*self._labels, *[-1] * self._may_ignore]
        has_instances = self._space.kb.instance_label is not None
        variations = Variations(
            self.layouts, painted, self._colours, grains(self._space, rules), has_instances
        )
        self.search.adjust(motifs, self.layouts, variations, self._budget.portion(0.5))

    def _sizeless_scenes(self) -> list[Ints]:
        """Scenes that obey all the rules but those on sizes and colours."""
        if not self._has_sizes:
            return []
        rules = (relaxed(rule) if is_about_size(rule) else [rule] for rule in self._rules)
        sizeless = self._with(list(chain.from_iterable(rules)), self.search.wanted)
        sizeless.glance()
        sizeless._tile()
        return [each.cells for each in sizeless.search.found]

    def _with(self, rules: Sequence[Rule], wanted: Iterable[int]) -> "Strategy":
        return Strategy(self._space, rules, self._colours, wanted, self._budget.portion(0.5))

    def _plain_motifs(self, inner: Sequence[int]) -> list[Ints]:
        """Each label alone, and round a speck of each of these."""
        ndim = self._space.ndim
        specks = [speck(a, b, ndim) for a in inner for b in self._labels if a != b]
        return [*(np.full((1,) * ndim, label) for label in self._labels), *specks]
