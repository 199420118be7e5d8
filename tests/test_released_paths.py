"""Import paths that an earlier manual taught, and that programs may therefore use."""

import pkgutil

import numpy as np
import pytest

import csp_iu


@pytest.mark.parametrize(
    "path",
    [
        *("tasks.evaluate:evaluate", "tasks.explain:explain", "tasks.learn:learn"),
        *("tasks.labelings:count", "tasks.labelings:labelings", "tasks.labelings:possible_labels"),
        *("tasks.objects:save_objects", "network:Network"),
        *("language:add_rules", "language:parse_knowledge"),
        *("io.models:read_network", "io.models:write_network"),
    ],
)
def test_a_path_leads_to_the_exported_name(path):
    assert pkgutil.resolve_name(f"csp_iu.{path}") is getattr(csp_iu, path.split(":")[1])


def test_the_drawing_functions_take_results():
    from csp_iu.report.conflicts import explanation_picture
    from csp_iu.report.pictures import overlay

    found = csp_iu.explain(csp_iu.Scene.grid(4, 2), "agrarian", at=(1, 0))
    assert overlay(found.result).tobytes() == found.result.overlay().tobytes()
    assert explanation_picture(found).tobytes() == found.picture().tobytes()


@pytest.mark.parametrize(
    "path",
    [
        *("language:bundled_names", "io.grammars:load_grammar", "io.grammars:write_grammar"),
        *("syntax:parse", "syntax:accepts_any_rotation", "syntax:generate", "syntax:infer_regular"),
        *("syntax:learn_probabilities", "syntax:compile_pattern"),
        *("syntax.parcels:ParcelGrammar", "syntax.parcels:recover_blocks"),
        *("scene:synthesise", "scene:similarity", "io.masks:write_labels"),
    ],
)
def test_a_path_that_is_not_exported_stays(path):
    assert callable(pkgutil.resolve_name(f"csp_iu.{path}"))


def test_the_solvers_list_and_count_a_network():
    from csp_iu.budget import Budget
    from csp_iu.solvers.counting import count
    from csp_iu.solvers.listing import Labelings, possible_labels

    different = np.where(np.eye(3), np.inf, 0)
    chain = [(each, each + 1) for each in range(99)]
    network = csp_iu.Network.from_arrays(np.zeros((100, 3)), chain, [different])

    labellings = Labelings(network, limit=1000)
    assert sum(len(batch) for batch in labellings.batches()) == 1000
    assert labellings.stopped_by == "limit"
    assert count(network).value == 3 * 2**99
    possible, complete = possible_labels(network, Budget(10))
    assert complete
    assert possible.all()


def test_a_solution_is_written(tmp_path):
    from csp_iu.io.models import write_solution

    write_solution(str(tmp_path / "model.MPE"), [0, 2, 1])
    assert (tmp_path / "model.MPE").read_text().split() == ["MPE", "3", "0", "2", "1"]


def test_regions_are_split():
    from csp_iu.scene import RegionGraph, split

    image = np.zeros((8, 16, 3), np.uint8)
    image[:, 8:] = 255
    scene = csp_iu.Scene.from_image(image, np.zeros((8, 16), int))
    graph = scene.regions(csp_iu.load_knowledge({"labels": ["dark", "light"]}))
    ids = split(graph, [0])
    assert len(RegionGraph.from_segments(ids, graph.raster, valid=ids >= 0)) == 2
