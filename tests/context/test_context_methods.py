import itertools
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from csp_iu.budget import Budget
from csp_iu.context import CONTEXT, MethodInput, run_method
from csp_iu.context.filters import window_means
from csp_iu.context.markov import hilbert_index, hilbert_links, joint_probability, tree_links
from csp_iu.context.mesh import MarkovMesh, mesh_parents
from csp_iu.network import assemble
from csp_iu.scene import Borders, Raster, RegionGraph

COUNTS = np.array([[8.0, 1, 1], [1, 5, 2], [1, 2, 4]])
JOINT = COUNTS / COUNTS.sum()
PRIOR = JOINT.sum(axis=1)
GIVEN = JOINT / PRIOR[:, None]  # GIVEN[x, y] is P(y | x)


def run(name, given, **options):
    return run_method(CONTEXT[name], given, **options)


def method_input(graph, confidence, admitted=None):
    admitted = np.ones(confidence.shape, bool) if admitted is None else admitted
    confidence = confidence * admitted
    confidence /= confidence.sum(axis=1, keepdims=True)
    return MethodInput(graph, confidence, admitted, assemble(*confidence.shape, []))


def random_input(graph, seed, labels=3):
    return method_input(graph, np.random.default_rng(seed).dirichlet([1] * labels, len(graph)))


def irregular(seed):
    ids = np.random.default_rng(seed).integers(0, 4, (7, 9))
    return RegionGraph.from_segments(ids, valid=ids > 0)


def tables():
    borders = Borders.from_pairs([(0, 1), (1, 2), (0, 2), (2, 3)], [1, 2, 3, 4])
    return RegionGraph.from_tables(np.arange(5), {"area": [1, 2, 3, 4, 5]}, borders)


GRAPHS = {
    "grid": RegionGraph.grid(5, 4),
    "one": RegionGraph.grid(1, 1),
    "irregular": irregular(0),
    "tables": tables(),
    "empty": RegionGraph.from_segments([[0]], valid=[[False]]),
}


@pytest.mark.parametrize("labels", [1, 3, 50])
@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
@pytest.mark.parametrize("name", list(CONTEXT))
def test_contract(name, graph, labels):
    random = np.random.default_rng(1)
    admitted = random.random((len(graph), labels)) < 0.5
    admitted[np.arange(len(graph)), random.integers(min(labels, 2), size=len(graph))] = True
    given = method_input(graph, random.random(admitted.shape), admitted)
    before = given.confidence.copy()
    chosen = run(name, given).labels
    assert chosen.shape == (len(graph),)
    assert admitted[np.arange(len(graph)), chosen].all()
    assert (run(name, given).labels == chosen).all()
    assert (given.confidence == before).all()


@pytest.mark.parametrize("name", sorted(set(CONTEXT) - {"plan", "relaxation"}))
def test_context_removes_noise(name):
    random = np.random.default_rng(0)
    truth = (np.indices((32, 32))[1] >= 16).ravel().astype(int)
    seen = np.where(random.random(truth.size) < 0.1, 1 - truth, truth)
    given = method_input(RegionGraph.grid(32, 32), 0.1 + 0.8 * np.eye(2)[seen])
    assert (run(name, given).labels != truth).sum() < (seen != truth).sum() / 2


@pytest.mark.parametrize("name", ["majority", "recursive", "markov-mesh"])
def test_no_time_gives_no_labels(name):
    given = replace(random_input(GRAPHS["grid"], 0), budget=Budget(0))
    assert run(name, given).labels is None


def test_ctrl_c_keeps_the_last_iteration():
    def steps():
        yield np.array([2]), 0.5
        raise KeyboardInterrupt

    labels, history, interrupted = random_input(GRAPHS["one"], 0).iterate(steps(), 10)
    assert (labels.tolist(), history, interrupted) == ([2], (0.5,), True)


def naive_window_means(graph, values, window):
    regions, reach = graph.region_map, window // 2
    seen = [[] for _ in range(len(graph))]
    for (row, column), region in np.ndenumerate(regions):
        if region >= 0:
            box = regions[max(row - reach, 0) : row + reach + 1]
            box = box[:, max(column - reach, 0) : column + reach + 1]
            seen[region] += box[box >= 0].tolist()
    return np.array([values[each].mean(axis=0) for each in seen])


@pytest.mark.parametrize("window", [1, 3, 5, 21])
def test_window_means(window):
    given = random_input(irregular(window), window)
    expected = naive_window_means(given.graph, given.confidence, window)
    np.testing.assert_allclose(window_means(given, given.confidence, window), expected)


def test_a_window_without_pixels_is_the_neighbours():
    means = window_means(random_input(tables(), 0), np.arange(5.0)[:, None], 3)
    np.testing.assert_allclose(means[:, 0], [8 / 6, 8 / 6, 20 / 10, 18 / 7, 4])


def test_majority_removes_a_speck_and_leaves_a_tie_to_confidence():
    given = method_input(RegionGraph.grid(7, 1), 0.1 + np.eye(2)[[0, 0, 1, 0, 0, 0, 1]])
    assert run("majority", given, window=3).labels.tolist() == [0, 0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("name", ["second-stage", "neighbourhood"])
def test_second_stages_are_linear_discriminants(name):
    random = np.random.default_rng(0)
    first = random.integers(3, size=(12, 12))
    image = (40 * first + random.integers(150, size=first.shape))[..., None].astype(np.uint8)
    graph = RegionGraph.from_segments(np.arange(144).reshape(12, 12), Raster(image))
    given = method_input(graph, np.eye(3)[first.ravel()])
    features = naive_window_means(graph, given.confidence, 3)
    if name == "neighbourhood":
        values = np.hstack([graph.band_means, given.confidence])
        means, squares = (naive_window_means(graph, each, 3) for each in (values, values**2))
        features = np.hstack([means, np.sqrt(np.maximum(squares - means**2, 0))])
    expected = LinearDiscriminantAnalysis().fit(features, first.ravel()).predict(features)
    assert (expected != first.ravel()).sum() > 20
    # Ours shrinks the covariance a little, which may move a borderline pixel.
    assert (run(name, given, window=3).labels != expected).sum() <= 2


def test_transitions_are_counted_from_the_scene():
    given = method_input(RegionGraph.grid(4, 1), np.eye(2)[[0, 0, 0, 1]])
    np.testing.assert_allclose(joint_probability(given), np.array([[17, 5], [5, 1]]) / 28)


@pytest.mark.parametrize("seed", range(5))
def test_contextual_bayes_sums_over_the_neighbours_labels(seed):
    given = random_input(RegionGraph.grid(3, 3), seed)
    chosen = run("contextual-bayes", given, connectivity=4, strength=1, transitions=COUNTS)
    pairs = given.graph.adjacent()[0]
    for region in range(9):
        around, posterior = pairs[pairs[:, 0] == region, 1], np.zeros(3)
        for own, *others in itertools.product(range(3), repeat=len(around) + 1):
            data = given.confidence[region, own] * given.confidence[around, others].prod()
            posterior[own] += data * GIVEN[own, others].prod()
        assert chosen.labels[region] == posterior.argmax()


def score_on(links, given, strength):
    def score(labels):
        first, second = np.asarray(labels)[links.T]
        context = np.log(GIVEN[first, second] * GIVEN[second, first]).sum() / 2
        return np.log(given.confidence[np.arange(len(labels)), labels]).sum() + strength * context

    return score


def naive_sweeps(labels, score):
    labels, before = list(labels), None
    while labels != before:
        before = list(labels)
        for at in range(len(labels)):
            labels = max(([*labels[:at], new, *labels[at + 1 :]] for new in range(3)), key=score)
    return labels


@pytest.mark.parametrize("seed", range(5))
def test_recursive_climbs_the_joint_probability(seed):
    given = random_input(irregular(seed), seed)
    labels, history, _ = run("recursive", given, strength=0.7, transitions=COUNTS)
    score = score_on(given.graph.touching_pairs(8), given, 0.7)
    assert labels.tolist() == naive_sweeps(given.plan, score)
    assert history[0] > history[-1] == 0


def test_the_hilbert_curve():
    y, x = np.indices((4, 4)).reshape(2, -1)
    expected = [[0, 1, 14, 15], [3, 2, 13, 12], [4, 7, 8, 11], [5, 6, 9, 10]]
    assert hilbert_index(x, y, 2).reshape(4, 4).tolist() == expected
    links = hilbert_links(RegionGraph.grid(16, 16))
    assert len(links) == 255
    assert set(np.diff(links).ravel()) == {1, 16}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["hilbert-chain", "dependence-tree"])
def test_chains_and_trees_are_solved_exactly(name, seed):
    given = random_input(RegionGraph.grid(2, 3), seed)
    links = hilbert_links(given.graph) if name == "hilbert-chain" else tree_links(given, JOINT)
    best = max(itertools.product(range(3), repeat=6), key=score_on(links, given, 1.5))
    assert tuple(run(name, given, strength=1.5, transitions=COUNTS).labels) == best


def test_the_tree_crosses_between_two_fields_once():
    field = np.tile([0, 0, 0, 1, 1, 1], 4)
    given = method_input(RegionGraph.grid(6, 4), np.eye(2)[field])
    links = tree_links(given, joint_probability(given))
    assert len(links) == 23
    assert (field[links[:, 0]] != field[links[:, 1]]).sum() == 1


def test_mesh_parents():
    expected = [[-1, -1, -1], [0, -1, -1], [-1, 0, -1], [2, 1, 0]]
    assert mesh_parents(RegionGraph.grid(2, 2)).tolist() == expected
    assert mesh_parents(tables())[:, :2].tolist() == [[-1, -1], [0, -1], [0, 1], [2, -1], [-1, -1]]


def test_a_mesh_is_a_distribution_over_images():
    parents = mesh_parents(RegionGraph.grid(3, 3))
    images = np.array(list(itertools.product(range(2), repeat=9)))
    mesh = MarkovMesh.fit(images[::37], parents, 2)
    assert np.exp(mesh.log_likelihood(images, parents)).sum() == pytest.approx(1)


def test_a_mesh_learns_frequencies():
    parents = mesh_parents(RegionGraph.grid(2, 2))
    images = np.array([[0, 1, 1, 0]] * 3 + [[0, 1, 1, 1]])
    mesh = MarkovMesh.fit(images, parents, 2, pseudocount=1e-9)
    np.testing.assert_allclose(np.exp(mesh.log_likelihood(images[2:], parents)), [0.75, 0.25])


@pytest.mark.parametrize("seed", range(3))
def test_the_mesh_climbs_the_joint_probability(seed):
    given = random_input(irregular(seed), seed)
    parents = mesh_parents(given.graph)
    mesh = MarkovMesh.fit(given.plan, parents, 3)

    def score(labels):
        data = np.log(given.confidence[np.arange(len(labels)), labels]).sum()
        return data + 3 * mesh.log_likelihood(np.array(labels), parents)

    labels = run("markov-mesh", given, strength=3.0).labels
    assert labels.tolist() == naive_sweeps(given.plan, score) != given.plan.tolist()


def test_the_mesh_example(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "markov_mesh.py"))
    shares = [float(line.split()[1][:-1]) for line in capsys.readouterr().out.splitlines()]
    assert len(shares) == 4
    assert min(shares) > 80
