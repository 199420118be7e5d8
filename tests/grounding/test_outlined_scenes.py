"""Every sentence against brute force, in scenes whose regions touch across void outlines."""

import pytest

from tests.grounding import test_object_sentences as on_objects
from tests.grounding.test_sentences import WORLDS, random_case, sound_cuts
from tests.random_object_rules import OBJECT_FORMS
from tests.random_rules import FORMS_WITH_PATTERNS

ALL_FORMS = {form: form for form in FORMS_WITH_PATTERNS} | OBJECT_FORMS
PHOTO, VOLUME = WORLDS["outlined photo"], WORLDS["outlined volume"]


@pytest.mark.parametrize("form", FORMS_WITH_PATTERNS)
def test_one_sentence_in_a_volume(form, tmp_path):
    for seed in on_objects.seeds(form):
        on_objects.random_case(seed, [form], 0.5, VOLUME).agrees(tmp_path)


@pytest.mark.parametrize("form", ALL_FORMS)
def test_no_cut_rules_out_a_consistent_labelling_and_none_falls_short(form, tmp_path):
    for seed in on_objects.seeds(form):
        sound_cuts(random_case(seed, [ALL_FORMS[form]], 0, PHOTO, 1024), tmp_path)
        on_objects.random_case(seed, [ALL_FORMS[form]], 0.5, PHOTO).agrees(tmp_path)
