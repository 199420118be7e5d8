"""Proofs about whole objects, tried against scenes that the judge has passed."""

import json
from dataclasses import replace

import numpy as np
import pytest

import csp_iu
from csp_iu.budget import Budget
from csp_iu.geodesy import Georeference
from csp_iu.geometry import Grid
from csp_iu.judge import RuleContext, violations
from csp_iu.language import parse_knowledge
from csp_iu.scene import RegionGraph
from csp_iu.verification import minimal_conflict
from csp_iu.verification.degeneracy import Room
from csp_iu.verification.proofs.implication import implied_rules
from csp_iu.verification.proofs.prover import Prover
from tests.random_rules import HEADER, random_regions
from tests.verification.random_objects import object_sentence
from tests.verification.test_rules import random_scene

METRES = ("m", "m2")
PLANAR = ("length", "elongation", "rectangularity", "solidity", "holes", "towards")


def random_knowledge(rng, count, connectivity=4, header=HEADER, relations=(), without=()):
    """No sentence has any of the words `without`."""
    drawn = dict.fromkeys(object_sentence(rng, relations) for _ in range(count))
    rules = [text for text in drawn if set(text.split()).isdisjoint(without)]
    return parse_knowledge(f"{header}connectivity: {connectivity}\nrules: {rules}")


def random_map(rng, kb, ignored):
    """A scene in metres, whose pixels may be oblong, and its labels."""
    regions, labels = random_scene(rng, ignored)
    regions = regions.repeat(rng.choice([1, 1, 2]), 0).repeat(rng.choice([1, 1, 2]), 1)
    place = Georeference("EPSG:32631", (10, 0, 500_000, 0, -rng.choice([10, 10, 20]), 0), 1.0)
    graph = RegionGraph.from_segments(regions, None, regions >= 0, Grid.of(regions.shape, place))
    return RuleContext(graph, kb), labels


def assert_not_refuted(context, labels, ndim=2):
    """Neither the rules that a scene obeys, nor with them the room that it has."""
    kb, graph = context.kb, context.graph
    obeyed = tuple(rule for rule in kb.rules if not violations(context, labels, [rule]))
    shown = tuple(set(labels.tolist()))
    long_from = [side for side in ("top", "left") if graph.shape[graph.geometry.end(side).axis] > 1]
    room = Room(shown, len(shown), int(graph.total_area), tuple(long_from))
    may_ignore = graph.total_area < np.prod(graph.shape)
    assert_possible(kb, obeyed, may_ignore, room, ndim)


def assert_possible(kb, obeyed, may_ignore, room, ndim=2):
    # The others stay as soft rules, since `overlaps` in any rule tells of shapes.
    soft = (replace(rule, weight=1) for rule in kb.rules)
    prover = Prover(replace(kb, rules=(*obeyed, *soft)), ndim)

    def is_refuted(rules):
        return prover.refutes(rules, None, may_ignore, Budget(), room)

    conflict = minimal_conflict(obeyed, is_refuted, Budget())
    assert conflict is None, ([each.source.text for each in conflict.items], room)


@pytest.mark.parametrize("seed", range(20))
def test_rules_on_objects_that_a_scene_obeys_are_never_refuted(seed):
    rng = np.random.default_rng(seed)
    kb = random_knowledge(rng, 50, connectivity=(4, 8)[seed % 3 == 0])
    assert_not_refuted(*random_map(rng, kb, ignored=seed % 2))


@pytest.mark.parametrize("seed", range(6))
def test_nor_are_those_that_a_volume_obeys(seed):
    rng = np.random.default_rng(seed)
    kb = random_knowledge(rng, 120, (4, 8)[seed % 3 == 0], without=(*METRES, *PLANAR))
    regions = random_regions(rng, most=8, least=2, ndim=3)
    graph = RegionGraph.from_segments(regions, valid=regions >= 0)
    assert_not_refuted(RuleContext(graph, kb), rng.integers(0, 3, len(graph)), ndim=3)


def assert_agrees_with_check(kb, annotation, shown):
    broken = {violation.rule for violation in csp_iu.check(annotation, kb).violations}
    obeyed = [rule for rule in kb.rules if rule not in broken]
    assert_possible(kb, obeyed, False, Room(tuple(shown)))
    sources = {rule.source for rule in broken}
    for finding in implied_rules(kb, Budget()):
        implied, *reasons = finding.rules
        assert implied not in sources or not sources.isdisjoint(reasons), finding


@pytest.mark.parametrize("seed", range(6))
def test_nor_are_those_that_overlapping_shapes_obey(seed, tmp_path):
    rng = np.random.default_rng(seed)
    kb = random_knowledge(rng, 70, relations=["overlaps"] * 4, without=METRES)
    kb = csp_iu.add_rules(kb, "a1 often overlaps b1")
    labels, shapes = rng.integers(0, 3, rng.integers(1, 5)).tolist(), []
    for label in labels:
        ends = [np.sort(rng.choice(5, 2, replace=False)) for _ in "xy"]
        points = np.transpose(ends).tolist()
        shapes.append({"label": kb.labels[label].name, "shape_type": "rectangle", "points": points})
    path = tmp_path / "shapes.json"
    path.write_text(json.dumps({"shapes": shapes, "imageHeight": 4, "imageWidth": 4}))
    assert_agrees_with_check(kb, path, set(labels))


@pytest.mark.parametrize("seed", range(6))
def test_nor_are_those_that_instance_ids_obey(seed):
    rng = np.random.default_rng(seed)
    header = HEADER.replace("[a1, b1, c1]", "{a1: {instances: true}, b1: 1, c1: 0}")
    kb = random_knowledge(rng, 70, header=header, without=METRES)
    mask = rng.integers(0, 5, rng.integers(1, 5, 2))
    assert_agrees_with_check(kb, mask, {max(2 - value, 0) for value in mask.ravel().tolist()})


@pytest.mark.parametrize("seed", range(3))
def test_an_implied_rule_on_objects_holds_wherever_its_reasons_do(seed):
    rng = np.random.default_rng(seed)
    kb = random_knowledge(rng, 70, connectivity=(4, 8)[seed % 2])
    by_source = {rule.source: rule for rule in kb.rules}
    found = implied_rules(kb, Budget())
    assert found
    for _ in range(12):
        context, labels = random_map(rng, kb, ignored=1)
        for finding in found:
            implied, *reasons = (by_source[source] for source in finding.rules)
            if violations(context, labels, [implied]):
                assert violations(context, labels, reasons), finding
