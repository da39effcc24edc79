import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse import csgraph
from sparring import Matrix, graph
from support import assert_close, random_rows

EDGES = random_rows(60, 60, density=0.03)
INDEXED = sp.csr_matrix(EDGES)


@pytest.mark.parametrize(
    "form", [sp.csr_array, sp.csc_matrix, sp.coo_array, sp.csr_array.toarray, Matrix]
)
def test_the_answers_are_scipys(form, device):
    edges = form(EDGES)
    assert_close(
        graph.shortest_paths(edges, 3, device=device), csgraph.dijkstra(INDEXED, indices=3)
    )
    levels = csgraph.dijkstra(INDEXED, indices=3, unweighted=True)
    assert_close(graph.breadth_first(edges, 3, device=device), levels)
    _, labels = csgraph.connected_components(INDEXED, connection="weak")
    assert_close(graph.components(edges, device=device), (labels[:, None] == labels).argmax(1))
    joined = 1 * ((EDGES + EDGES.T).toarray() != 0) * (1 - np.eye(60))
    assert graph.triangles(edges, device=device) == np.trace(joined @ joined @ joined) / 6


def test_a_sink_jumps_by_the_personalization(device):
    edges = np.array([[0, 1.0, 0], [0, 0, 0], [0, 0, 0]])
    ranks = graph.page_rank(
        edges, damping=0.5, personalization=[7, 0, 0], tolerance=1e-12, device=device
    )
    assert_close(ranks, [2 / 3, 1 / 3, 0])


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_array, sp.coo_array])
def test_a_path_takes_the_lightest_of_repeated_edges(form, device):
    weights = np.array([5.0, 2, 0, 1e-9])
    repeated = {
        sp.coo_array: (weights, ([0, 0, 1, 2], [1, 1, 2, 3])),
        sp.csr_array: (weights, [1, 1, 2, 3], [0, 2, 3, 4, 4]),
        sp.csc_array: (weights, [0, 0, 1, 2], [0, 0, 2, 3, 4]),
    }
    found = graph.shortest_paths(form(repeated[form], shape=(4, 4)), 0, device=device)
    assert found.tolist() == [0, 2, 2, 2 + 1e-9]


def test_the_padding_of_blocks_is_no_edge(device):
    blocks = sp.bsr_array(np.eye(4, k=1), blocksize=(2, 2))
    assert graph.shortest_paths(blocks, 1, device=device).tolist() == [np.inf, 0, 1, 2]


def test_bad_input_is_a_value_error(device):
    with pytest.raises(ValueError, match="square"):
        graph.components(EDGES[:5], device=device)
    for source in (-1, 60):
        with pytest.raises(ValueError, match="source"):
            graph.breadth_first(EDGES, source, device=device)
    with pytest.raises(ValueError, match="negative cycle"):
        graph.shortest_paths(np.array([[0, 1], [-2, 0]]), 0, device=device)
