"""An argument of the wrong type is an InputError that names it."""

from functools import partial

import numpy as np
import pytest

import csp_iu
from csp_iu import InputError, Network, Scene

KB = {"labels": ["a", "b"], "rules": ["at most 1 a"]}
MASK = np.array([[0, 1, 1], [0, 1, 1]], np.uint8)
GRID = Scene.grid(3, 1)
NETWORK = Network.from_arrays([[0, 1], [1, 0]], [[0, 1]], [np.eye(2)])

interpret = partial(csp_iu.interpret, GRID, KB)
labelings = partial(csp_iu.labelings, GRID, KB)
learn = partial(csp_iu.learn, MASK, MASK, KB)

MISTAKES = [
    ("`time_limit` must be a number of seconds, not str", lambda: interpret(time_limit="9")),
    ("`time_limit`", lambda: csp_iu.solve(NETWORK, [9])),
    ("`top` must be a whole number, not None", lambda: interpret(top=None)),
    ("`export` must be a path, not int", lambda: interpret(export=3)),
    ("the method must be given by name, not as None; choose", lambda: interpret(method=None)),
    ("the engine must be", lambda: interpret(engine=None)),
    ("the label must be", lambda: csp_iu.explain(GRID, KB, (0, 0), why_not=3)),
    ("`max_cost`", lambda: labelings(max_cost="9")),
    ("`max_cost`", lambda: csp_iu.count(NETWORK, max_cost="9")),
    ("`limit`", lambda: labelings(limit=2.5)),
    ("`engine`", lambda: labelings(engine=["native"])),
    ("`kbs`", lambda: csp_iu.classify(GRID, None)),
    ("`kbs`", lambda: csp_iu.classify(GRID, KB)),
    ("`model`", lambda: csp_iu.find_parts(MASK, KB, ["pond"])),
    ("`folder`", lambda: interpret().save(None)),
    ("`region` must be a position from 0 to 2, not 3", lambda: interpret().vetoes(3)),
    ("`region`", lambda: interpret().vetoes("west")),
    ("`result`", lambda: csp_iu.save_objects(None, "a.gpkg")),
    ("`path`", lambda: csp_iu.save_objects(interpret(), None)),
    ("`output`", lambda: learn(None)),
    ("`classifier`", lambda: learn("new.yaml", classifier=["mlp"])),
    ("`backbone`", lambda: learn("new.yaml", backbone=3)),
    ("`grammar`", lambda: csp_iu.parse(None, "ab")),
    ("`text`", lambda: csp_iu.parse("chromosome", 3)),
    ("`width`", lambda: Scene.grid(2.5, 2)),
    ("`height`", lambda: Scene.grid(2, "2")),
    ("`layers`", lambda: Scene.from_image(MASK, layers=["x"])),
    ("`bands`", lambda: Scene.from_bands([MASK])),
    ("`path`", lambda: Scene.from_file(None)),
    ("`path`", lambda: csp_iu.read_network(3)),
    ("`path`", lambda: csp_iu.write_network(NETWORK, 3)),
    ("`network`", lambda: csp_iu.write_network(None, "a.uai")),
    ("`factors`", lambda: Network.from_factors([2], None)),
    ("`factors`", lambda: Network.from_factors([2], [(0, [0, 1])])),
    ("`ceiling`", lambda: Network.from_factors([2], [], "9")),
    ("allowed must have the shape", lambda: NETWORK.restricted(None)),
    ("`crs`", lambda: csp_iu.assuming(crs=32633).__enter__()),
    ("`scores_are`", lambda: csp_iu.assuming(scores_are=None).__enter__()),
]


@pytest.mark.parametrize(("message", "call"), MISTAKES)
def test_a_wrong_type_is_named(message, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        call()
    assert not list(tmp_path.iterdir())


def test_numpys_numbers_are_numbers():
    assert Scene.grid(np.uint8(20), np.uint8(20)).shape == (20, 20)
    assert len(interpret(top=np.int64(2), time_limit=np.float32(60)).top) == 2
    assert len(list(labelings(limit=np.int32(2)))) == 2
    assert csp_iu.count(NETWORK, max_cost=np.float32(0.5)) == 1


def test_regions_take_any_form_of_a_knowledge_base(tmp_path):
    kb, scene = KB | {"ignore": [9]}, Scene.from_mask(np.array([[0, 9, 1]], np.uint8))
    csp_iu.save_knowledge(kb, path := tmp_path / "kb.yaml")
    assert [len(scene.regions(each)) for each in (kb, path, "agrarian")] == [2, 2, 3]
