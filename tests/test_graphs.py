import networkx as nx
import numpy as np
import pytest

from csp_iu import graphs

NODES = 30


def random_graph(seed):
    pairs = np.random.default_rng(seed).integers(NODES, size=(6 * seed, 2))
    graph = nx.empty_graph(NODES)
    graph.add_edges_from(pairs.tolist())
    return pairs, graph


@pytest.mark.parametrize("seed", range(8))
def test_components_are_numbered_by_their_first_node(seed):
    pairs, graph = random_graph(seed)
    component, count = graphs.components(NODES, pairs)
    found = [group.tolist() for group in graphs.grouped(np.arange(NODES), component)]
    assert found == sorted(map(sorted, nx.connected_components(graph)))
    assert count == len(found)


def test_components_keep_to_equal_keys_and_present_nodes():
    chain = np.array([[0, 1], [1, 2], [2, 3], [3, 4]])
    keys, present = np.array([7, 7, 8, 8, 8]), np.array([True, True, True, False, True])
    component, count = graphs.components(5, chain, keys, present)
    assert (component.tolist(), count) == ([0, 0, 1, -1, 2], 3)


@pytest.mark.parametrize("seed", range(8))
def test_both_searches_find_shortest_paths_in_one_order(seed):
    pairs, graph = random_graph(seed)
    starts, rows = graphs.by_source(np.concatenate([pairs, pairs[:, ::-1]]), NODES)
    adjacency = graphs.Adjacency(starts, rows[:, 1])
    order, distances = graphs.breadth_first_order(adjacency, np.array([0]))
    expected = nx.single_source_shortest_path_length(graph, 0)
    assert distances.tolist() == [expected.get(node, -1) for node in range(NODES)]

    parents = dict(graphs.breadth_first(0, lambda node: rows[rows[:, 0] == node, 1].tolist()))
    assert list(parents) == order.tolist()
    assert all(distances[parents[node]] == distances[node] - 1 for node in order[1:])
    everything, _ = graphs.breadth_first_order(adjacency, np.arange(NODES))
    assert sorted(everything) == list(range(NODES))


def test_packed_pairs_of_narrow_integers_sort_and_unpack():
    first, second = np.array([[2**31 - 1, 0, 1], [5, 2**31 - 1, 0]], np.int32)
    keys = graphs.pack_pairs(first, second)
    assert keys.argsort().tolist() == [1, 2, 0]
    assert np.array_equal(graphs.unpack_pairs(keys), [first, second])
    assert np.array_equal(
        graphs.pack_unordered(first, second), graphs.pack_unordered(second, first)
    )
