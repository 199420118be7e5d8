"""The colours to draw each label in: those that its looks admit, and its rules too if any do."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.budget import Budget
from csp_iu.language import Expression, Rule
from csp_iu.language.expressions import DEVIATION, Number, walk
from csp_iu.language.features import underived
from csp_iu.scene.region_features import COLOUR_FEATURES
from csp_iu.verification.looks.admission import colours_meeting
from csp_iu.verification.looks.feature_space import FeatureSpace
from csp_iu.verification.looks.object_conditions import in_base_units
from csp_iu.verification.witnesses.demands import tests_on

_COLOURS_FOR_A_TEST = 20
# Of each number that a measure of roughness is compared with. A chequerboard's `texture` is about
# three times its deviation.
_GRAIN_FACTORS = (0.4, 0.9, 1.1, 2)


def palette(
    space: FeatureSpace, rules: Sequence[Rule], label: int, of_looks: Floats, budget: Budget
) -> Floats:
    """(k, bands): colours that pass the label's rules on colour, some of them for each filter."""
    demanded, possible = (_on_colour(space, tests) for tests in tests_on(rules, label))
    if not (demanded or possible):
        return of_looks
    choices = [demanded, *([*demanded, test] for test in possible)]
    found = [colours_meeting(space, space.kb.labels[label], tests, budget) for tests in choices]
    colours = np.concatenate([each[:_COLOURS_FOR_A_TEST] for each in found])
    return colours if len(colours) else of_looks


def _on_colour(space: FeatureSpace, tests: Sequence[Expression]) -> list[Expression]:
    colours = {*space.bands, *COLOUR_FEATURES} - space.kb.measures.keys()
    kept = (test for test in tests if underived(space.kb, test.features) <= colours)
    return [replace(test, tree=in_base_units(test.tree)) for test in kept]


def grains(space: FeatureSpace, rules: Sequence[Rule]) -> list[float]:
    """The deviations worth giving to a label's pixels. The first is none."""
    found = {0.0}
    for condition in (each for rule in rules for each in rule.shape.conditions):
        names = underived(space.kb, condition.features)
        if any(name in ("texture", "deviation") or name.endswith(DEVIATION) for name in names):
            numbers = [node.value for node, _ in walk(condition.tree) if isinstance(node, Number)]
            found |= {abs(number) * factor for number in numbers for factor in _GRAIN_FACTORS}
    return sorted(found)
