"""Pattern rules against brute force and Python's `re`."""

import re
from dataclasses import replace
from functools import cache
from itertools import groupby, product

import numpy as np
import pytest

import csp_iu
from csp_iu import InputError, Scene, parse_knowledge

PATTERNS = [
    "a* b+ c*",
    "a b a",
    "(a | b)* c?",
    "a* (b c)+",
    ".* b .*",
    "a* b* a* c?",
    "(a b | c)+",
    "c+ | a .* b",
    "(a | c)* (b | c)*",
]


def knowledge(line, pattern, weight=None):
    rule = f"{{rule: 'every {line} matches {pattern}', weight: {weight or 'null'}}}"
    text = f"labels: [a, b, c]\nignore: [9]\nrules:\n  - {rule}\nsmoothing: 0"
    return parse_knowledge(text, "kb.yaml")


@cache
def line_matches(pattern, met):
    """Whether the runs can be given lengths that the expression matches."""
    runs = ["abc"[label] for label, _ in groupby(each for each in met if each != 9)]
    expression = re.compile(pattern.replace(" ", ""))
    return not runs or any(
        expression.fullmatch("".join(run * n for run, n in zip(runs, lengths, strict=True)))
        for lengths in product((1, 2, 3), repeat=len(runs))
    )


def offending_pixels(mask, line, pattern):
    lines = mask.T if line == "column" else mask
    return sum((each != 9).sum() for each in lines if not line_matches(pattern, tuple(each)))


def random_case(seed):
    random = np.random.default_rng(seed)
    line = ("column", "row")[seed % 2]
    segments = random.integers(3, size=(4, 2))
    segments[random.random(segments.shape) < 0.25] = 9
    segments[0, 0] = 0
    return random, line, PATTERNS[seed % len(PATTERNS)], segments if seed % 2 == 0 else segments.T


@pytest.mark.parametrize("seed", range(27))
def test_count_and_ranking_agree_with_brute_force(seed):
    random, line, pattern, segments = random_case(seed)
    scene, hard = Scene.from_mask(segments), knowledge(line, pattern)
    graph = scene.regions(hard)
    scores = random.dirichlet(np.ones(3), len(graph))
    every = np.array(list(product(range(3), repeat=len(graph))))
    evidence = -(np.log(scores)[np.arange(len(graph)), every] @ graph.area)
    offence = np.array([offending_pixels(graph.paint(each, 9), line, pattern) for each in every])

    assert int(csp_iu.count(scene, hard)) == (offence == 0).sum()
    for kb, costs in (
        (hard, evidence[offence == 0]),
        (knowledge(line, pattern, 0.4), evidence + 0.4 * offence),
    ):
        result = csp_iu.interpret(scene, kb, graph.paint(scores), top=4)
        assert result.status == ("optimal" if len(costs) else "infeasible")
        assert [each.cost for each in result.top] == pytest.approx(np.sort(costs)[:4], rel=1e-5)


@pytest.mark.parametrize("seed", range(18))
def test_check_and_repair_agree_with_brute_force(seed):
    _, line, pattern, mask = random_case(seed)
    soft = csp_iu.check(mask, knowledge(line, pattern, 2))
    assert sum(each.cost for each in soft.violations) == 2 * offending_pixels(mask, line, pattern)

    lawful = []
    for labels in product(range(3), repeat=(mask != 9).sum()):
        other = mask.copy()
        other[mask != 9] = labels
        if not offending_pixels(other, line, pattern):
            lawful.append(other)
    repaired = csp_iu.repair(mask, knowledge(line, pattern))
    if not lawful:
        assert repaired.status == "infeasible"
    else:
        assert not offending_pixels(repaired.label_map, line, pattern)


def test_a_violation_points_at_where_the_line_goes_wrong_and_repair_mends_just_that():
    mask = np.repeat([0, 1, 2], 40)[:, None].repeat(150, axis=1)
    mask[60:63, 20:50] = 0
    kb = knowledge("column", "a* b+ c*")
    (violation,) = csp_iu.check(mask, kb).violations
    assert violation.detail == "columns 20 to 49 do not match; column 34 reads a, b, a, b, c"
    assert (violation.at, violation.measured) == ((34, 60), 30 * 120)
    assert csp_iu.repair(mask, kb).changed_pixels == 90


def test_spelling():
    kb = parse_knowledge(
        "labels: [column, row, shop front]\ngroups: {both: [column, row]}\nrules:\n"
        "- every column has area >= 1\n"
        '- Every Row matches Both+ "shop front".\n'
        "- every column matches .\n"
    )
    assert [rule.shape.text for rule in kb.rules[1:]] == ['Both+ "shop front"', "."]
    assert csp_iu.check(np.array([[1, 0, 2]]), kb).passed


@pytest.mark.parametrize(
    ("pattern", "problem"), [("a* bb+", "did you mean 'b'"), ("(a | b", "is not closed")]
)
def test_mistakes_have_their_file_and_line(pattern, problem):
    kb = knowledge("row", pattern, 1)
    for use in (lambda: csp_iu.count(Scene.grid(2, 2), kb), lambda: csp_iu.verify(kb)):
        with pytest.raises(InputError, match=rf"^kb\.yaml:4: .*{problem}"):
            use()


def test_verify_reads_patterns():
    kb = knowledge("column", "a* b+ c*")
    verdict = csp_iu.verify(kb)
    assert (verdict.status, verdict.findings) == ("consistent", ())
    assert not offending_pixels(verdict.witness.mask, "column", "a* b+ c*")
    whole = replace(kb, ignore=())
    assert (
        csp_iu.verify(csp_iu.add_rules(whole, "only c touches top edge")).status == "inconsistent"
    )
    assert csp_iu.verify(knowledge("row", "a b")).status == "inconsistent"
