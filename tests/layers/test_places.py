"""Under every form of rule, a violation's pixels lie in its own regions."""

import numpy as np
import pytest

import csp_iu
from csp_iu.judge.places import offending_pixels
from csp_iu.language import Pattern
from csp_iu.tasks.layers.violations import violations_layer
from tests.random_conditions import PYTHON_MEASURES
from tests.random_object_rules import OBJECT_FORMS
from tests.random_rules import FORMS_WITH_PATTERNS, random_knowledge

FORMS = {form: form for form in FORMS_WITH_PATTERNS} | {
    f"objects: {name}": form for name, form in OBJECT_FORMS.items()
}
FEATURES = "bands: [heat]\nfeatures: {glow: heat - y, fill: area / (width * height)}"
SEEDS = 3


def pictures_of(sets):
    pictures = np.zeros((sets.count, *sets.shape), bool)
    for number, row, first, last, _ in zip(*sets.spans, strict=True):
        pictures[number, row, first : last + 1] = True
    return pictures


@pytest.mark.parametrize("form", FORMS)
def test_places(form):
    for seed in range(SEEDS):
        rng = np.random.default_rng([seed, *form.encode()])
        text = random_knowledge(rng, [FORMS[form]], 0.5, 4 + seed % 2 * 4).text
        kb = csp_iu.add_measures(csp_iu.parse_knowledge(text + FEATURES), **PYTHON_MEASURES)
        mask, segments, image = rng.integers(3, size=(3, 4, 4)).repeat(2, axis=2)
        with csp_iu.assuming(segments_are="pieces"):
            result = csp_iu.check(
                mask, kb, image=image.astype(np.uint8), segments=segments if seed % 3 else None
            )
        found, verdict = result.violations, (result.context, result.labels)
        pictures = pictures_of(offending_pixels(*verdict, found))
        for each, picture in zip(found, pictures, strict=True):
            own = np.isin(result.context.graph.region_map, each.regions)
            assert picture.any() == own.any(), each
            assert not (picture & ~own).any(), each
            assert not isinstance(each.part.shape, Pattern) or picture[each.at[::-1]], each
        areas = violations_layer(*verdict, found).columns["area"]
        assert areas.tolist() == pictures.sum(axis=(1, 2)).tolist()
