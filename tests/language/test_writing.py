import pytest

import csp_iu
from csp_iu.language import Matrix, PairBan, Quantity, Relation, Rule, Source, parse_knowledge
from csp_iu.language.writing import Draft, without_learned

TABLE = Matrix((0, 1), ((1.0, 0.5), (-1.0, 1.0)), is_graded=True)
MATRIX = Rule(Source("directly above"), PairBan(Relation("directly", "above"), TABLE), 0.2)

SEEDS = [
    "labels: [sky, sea]",
    "{labels: [sky, sea], rules: [sky always touches edge]}",
    "# one\nlabels: [sky, sea] # two\nrules: [sky always touches edge] # three\n# four\n",
    "labels: # one\n# two\n- sky # three\n# four\n- sea\n# five\nrules:\n# six\nsmoothing: 2 # z",
    "labels:\n    sky: 7 # one\n    # two\n    sea: # three\n\n# four\nrules: # five\n",
    "labels:\n  sky: {color: '#0000ff'} # one\n  sea:\n    value: 9 # two\n\n# three\nignore: 255",
    "labels:\n  sky: &same {description: x}\n  sea: *same\n",
    "labels:\n  sky: {looks: []}\n  sea: {}\nrules:\n  - at most 1 sky # a\n\n# b\nkeep: sky",
    "labels: [sky, sea]\ncompatibility: # one\n  matrix: [[1, 1], [1, 1]] # two\n",
    "labels: [sky, sea]\ndescription: |\n  - a list # learned by heart\n",
    "labels: [sky, # one\n  sea]\nevidence: ranges # two\nrules:\n  # three\n  - at most 1 sky\n",
    "---\nlabels:\r\n  - sky\r\n  - sea\r\nevidence:\r\n  method: classifier # one\r\n",
]


def taught(text):
    draft = Draft(without_learned(text))
    for position, name in enumerate(parse_knowledge(text).label_names[:2]):
        draft.set_looks(name, {"y": (0.0, 0.5 + position)})
    sentences = ["sea never directly above sky", '"sea" never touches top edge']
    for rule in csp_iu.add_rules({"labels": ["sea", "sky"]}, sentences).rules:
        draft.add_rule(rule, "9 of 9 images")
    draft.add_matrix(MATRIX, ["sky", "sea"])
    draft.set_smoothing(0.4, Quantity(3, "%"))
    draft.set_evidence({"method": "classifier", "weights": "a b.npz", "backbone": None}, {})
    return draft.text()


def comments(text):
    return {line.partition("# ")[2].strip() for line in text.splitlines() if "# " in line}


def own_parts(kb):
    labels = [(label.name, label.value, label.color, label.looks) for label in kb.labels]
    return labels, [rule.source.text for rule in kb.rules], kb.description, kb.ignore


@pytest.mark.parametrize("seed", SEEDS)
def test_the_authors_text_survives_and_learning_does_not_pile_up(seed):
    before, once = parse_knowledge(seed), taught(seed)
    for text in (once, taught(once)):
        kb = parse_knowledge(text)
        assert len(kb.rules) == len(before.rules) + 3
        assert kb.rules[-1].shape == MATRIX.shape
        assert [label.looks[0].ranges[0].high for label in kb.labels] == [0.5, 1.5]
        assert (kb.smoothing, kb.evidence.options) == (0.4, {"weights": "a b.npz"})
        assert own_parts(parse_knowledge(without_learned(text))) == own_parts(before)
        assert comments(seed) <= comments(text)


def test_a_rule_without_its_mark_becomes_the_authors():
    adopted = taught("labels: [sky, sea]").replace("sky # learned: 9 of 9 images", "sky")
    rules = parse_knowledge(without_learned(adopted)).rules
    assert [rule.source.text for rule in rules] == ["sea never directly above sky"]


def test_names_that_look_like_other_values_stay_as_written():
    kb = parse_knowledge(taught("labels: [010, 1.50, sky, sea, True]"))
    assert kb.label_names == ["010", "1.50", "sky", "sea", "True"]
