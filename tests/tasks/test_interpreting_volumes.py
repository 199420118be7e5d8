"""Volumes from scores for each voxel, and from intensities."""

import nibabel
import numpy as np
import pytest

from csp_iu import Scene, assuming, count, explain, interpret, labelings
from csp_iu.evidence import best_labels, pool_scores
from csp_iu.scene import RegionGraph

KB = {"labels": ["background", "organ"]}
ORGAN = np.zeros((16, 20, 24), np.bool_)
ORGAN[3:11, 4:14, 5:17] = True


def scores_of(organ):
    return np.stack([1 - organ, organ], axis=-1).astype(np.float32)


@pytest.mark.parametrize("shape", [(6, 8, 10), (3, 4, 5), (2, 8, 4)])
def test_scores_are_pooled_at_any_resolution(shape):
    rng = np.random.default_rng(0)
    scores, ids = rng.random((*shape, 3)), rng.integers(-1, 2, (6, 8, 10))
    scores[0, 0, 0, 1] = np.nan
    graph = RegionGraph.from_segments(ids, valid=ids >= 0)
    graph = graph.joined(graph.ids)
    under = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(shape, ids.shape, strict=True)
    )
    enlarged = scores[np.ix_(*under)]
    has_data = ~np.isnan(enlarged).any(axis=-1)
    expected = [enlarged[has_data & (ids == each)].mean(axis=0) for each in graph.ids]
    assert pool_scores(scores, graph) == pytest.approx(np.array(expected))
    assert (best_labels(scores, ids.shape) == np.where(has_data, enlarged.argmax(-1), -1)).all()


def test_default_smoothing_drops_a_faint_speck_and_keeps_a_sure_vessel():
    organ = np.where(ORGAN, 0.9, 0.1)
    organ[13, 2, 2], organ[14, 17, :] = 0.7, 0.9
    expected = organ > 0.8
    assert (interpret(None, KB, scores_of(organ)).label_map == expected).all()
    assert interpret(None, {**KB, "smoothing": 0}, scores_of(organ)).label_map[13, 2, 2] == 1


def test_smoothing_goes_by_the_area_of_faces():
    with assuming(spacing=(1, 1, 8)):
        result = interpret(None, KB, scores_of(np.where(ORGAN, 0.99, 0.01)))
    between_slices, others = 2 * 10 * 12, 2 * 8 * (10 + 12)
    assert result.costs.smoothing == pytest.approx(0.25 * (between_slices / 4 + 2 * others))


def test_a_figure_is_fitted():
    organ = np.where(ORGAN, 0.9, 0.1)
    organ[3:5, 4:6, 5:7], organ[11:13, 8, 8] = 0.2, 0.9
    kb = {**KB, "rules": ["every organ has rectangularity >= 1"]}
    assert (interpret(None, kb, scores_of(organ)).label_map == ORGAN).all()


@pytest.fixture
def scan(tmp_path):
    """Bone in fat, in a file whose y runs to the front. Voxels are 1 x 1 x 2 mm."""
    values = np.where(ORGAN, 700, -100) + np.random.default_rng(0).normal(0, 10, ORGAN.shape)
    path = tmp_path / "ct.nii.gz"
    nibabel.save(nibabel.Nifti1Image(values.T.astype(np.int16), np.diag([1, 1, 2, 1])), path)
    looks = {"fat": [-200, 300], "bone": [300, 2000]}
    labels = {name: {"looks": {"intensity": span}} for name, span in looks.items()}
    return Scene.from_image(path), {"labels": labels, "rules": ["every bone has volume >= 1 ml"]}


def test_intensities_label_supervoxels(scan, tmp_path):
    result = interpret(*scan)
    result.save(tmp_path / "out")
    assert (nibabel.load(tmp_path / "out" / "ct.labels.nii.gz").get_fdata().T == ORGAN).all()
    table = result.table
    assert table.volume_mm3[table.label == "bone"].sum() == 2 * ORGAN.sum()
    assert (ORGAN[table.at_z, table.at_y, table.at_x] == (table.label == "bone")).all()
    assert count(*scan) == len(list(labelings(*scan))) == 1


def test_points_are_the_files_own(scan):
    for point, label in (((5, 4, 3), "bone"), ((5, 15, 12), "fat")):
        found = explain(*scan, at=point)
        assert found.result.label_names[found.region] == label
