"""The order in which to try the ways of finding witnesses, and what each starts from."""

from collections.abc import Iterable, Sequence
from itertools import islice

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
        for_colours = budget.portion(0.25)
        self._colours = [palette(space, rules, a, colours[a], for_colours) for a in self._labels]
        self.layouts = Layouts(rules, self._may_ignore)
        self.search = WitnessSearch(space, rules, self._colours, wanted, just_one)

    def glance(self) -> None:
        self.search.run(self.layouts.quick(), self._budget, _SECONDS_FOR_A_GLANCE)

    def search_locally(self) -> None:
        """For what the optimiser finds hard."""
        self._adjust()
        self._tile()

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
        """For orders, sizes and colours. Some motifs are scenes that obey all the other rules."""
        rules, wanted = self._rules, sorted(self.search.wanted)
        motifs = list(stacks(rules, self._labels))
        if not wanted or not (motifs or any(map(is_about_size, rules))):
            return
        if not motifs:
            rest = [new for old in rules for new in (relaxed(old) if is_about_size(old) else [old])]
            sizeless = self._with(rest, wanted)
            sizeless.glance()
            sizeless._tile()
            motifs = [each.cells for each in sizeless.search.found]
        painted = [*self._labels, *[-1] * self._may_ignore]
        variations = Variations(self.layouts, painted, self._colours, grains(self._space, rules))
        motifs += self._plain_motifs(wanted)
        self.search.adjust(motifs, self.layouts, variations, self._budget.portion(0.5))

    def _with(self, rules: Sequence[Rule], wanted: Iterable[int]) -> "Strategy":
        return Strategy(self._space, rules, self._colours, wanted, self._budget.portion(0.5))

    def _plain_motifs(self, inner: Sequence[int]) -> list[Ints]:
        """Each label alone, and round a speck of each of these."""
        specks = [speck(a, b) for a in inner for b in self._labels if a != b]
        return [*(np.array([[label]]) for label in self._labels), *specks]
