"""Import paths that an earlier manual taught, and that programs may therefore use."""

import pkgutil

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
