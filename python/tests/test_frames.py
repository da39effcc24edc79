import pickle
import tracemalloc
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import sparring
from sparring import Matrix, NeighborIndex
from support import assert_close

FRUIT = {"plums": [9.0, 0, 1], "pears": [0.0, 9, 2], "figs": [1.0, 3, 0]}
CELLS = np.array(list(FRUIT.values())).T
SHUFFLED = {name: FRUIT[name] for name in ("figs", "plums", "pears")}
each_library = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


@each_library
def test_columns_go_by_their_names(frame: Callable[..., object]) -> None:
    first, second = frame(FRUIT), frame(SHUFFLED)
    distances = sparring.pairwise_distances(CELLS)
    index = pickle.loads(pickle.dumps(NeighborIndex(first, "euclidean")))
    assert index.search(second, 1)[1].tolist() == [[0], [1], [2]]
    index.add(second)
    assert_close(index.distances(second), np.tile(distances, 2))
    assert_close(sparring.pairwise_distances(first, second), distances)
    assert_close(sparring.distances_at(first, second, np.ones((3, 3))), distances)
    for product in (sparring.sampled_product, sparring.masked_product):
        assert_close(product(first, second, np.ones((3, 3))), CELLS @ CELLS.T)
    weighting = sparring.Weighting().fit(first)
    assert_close(weighting.transform(second), weighting.transform(CELLS))
    with pytest.raises(ValueError, match="label 'figs'"):
        index.search(frame({"plums": [1], "pears": [1], "dates": [1]}), 1)


def test_a_saved_index_keeps_its_labels(tmp_path: Path) -> None:
    index, path = NeighborIndex(pd.DataFrame(FRUIT)), tmp_path / "a.sparring"
    index.save(path)
    assert NeighborIndex.open(path).search(pl.DataFrame(SHUFFLED), 1)[1].tolist() == [[0], [1], [2]]
    path.write_bytes(path.read_bytes().replace(b"plums", b"limes"))
    with pytest.raises(ValueError, match="damaged"):
        NeighborIndex.open(path)
    with pytest.raises(FileNotFoundError, match="missing"):
        index.save(tmp_path / "missing/a.sparring")


def test_a_right_factor_goes_by_its_index() -> None:
    first, second = pd.DataFrame(FRUIT), pd.DataFrame(SHUFFLED)
    assert_close(sparring.matmul_topn(first, second.T, 3), CELLS @ CELLS.T)
    assert_close(sparring.matmul_topn(first, second[:2], 3), CELLS @ CELLS[:2].T)
    assert_close(sparring.gemv(first, second.iloc[2]), CELLS @ CELLS[2])
    assert_close(sparring.gemv(first, pd.Series(CELLS[2])), CELLS @ CELLS[2])


def test_a_widened_index_learns_its_new_columns() -> None:
    index = NeighborIndex(pd.DataFrame(FRUIT)[["plums"]], "l1")
    index.widen(3)
    index.add(pd.DataFrame(SHUFFLED))
    assert index.distances(pd.DataFrame(FRUIT))[:, 3:].diagonal().tolist() == [0, 0, 0]


@each_library
def test_any_mix_of_numbers_is_read(frame: Callable[..., object]) -> None:
    mixed = {"a": [3, 0], "b": [0.5, 4.5], "c": [True, False], "d": [Decimal("1.5"), Decimal(2)]}
    expected = [[3, 0.5, 1, 1.5], [0, 4.5, 0, 2]]
    assert_close(Matrix(frame(mixed)).to_scipy(), expected)
    assert_close(Matrix(pd.DataFrame(mixed).convert_dtypes()).to_scipy(), expected)
    with pytest.raises(ValueError, match="row 1, column 1"):
        NeighborIndex(frame({"a": [3, 0], "b": [True, None]}))
    with pytest.raises(ValueError, match="cannot hold the integer"):
        NeighborIndex(frame({"a": [2**53 + 1], "b": [0.5]}))
    with pytest.raises(TypeError, match="column 'b'"):
        NeighborIndex(frame({"a": [3, 0], "b": ["1", "2"]}))


def test_sparse_columns_stay_sparse() -> None:
    matrix = sp.random_array((20_000, 200), density=0.001, format="csc", random_state=0)
    columns = [pd.arrays.SparseArray(each, fill_value=0.0) for each in matrix.T.toarray()]
    frame = pd.DataFrame(dict(enumerate(columns))).assign(dense=1)
    tracemalloc.start()
    read = Matrix(frame, "cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.size
    assert_close(read.T[:200].to_scipy(), matrix.T)
    assert read.nnz == matrix.nnz + 20_000
    ones = pd.DataFrame({"a": pd.arrays.SparseArray([1, 2], fill_value=1)})
    assert_close(Matrix(ones).to_scipy(), [[1], [2]])
    with pytest.raises(ValueError, match="filled with 0"):
        Matrix(pd.DataFrame({"a": pd.arrays.SparseArray([1, np.nan])}))


def test_names_come_from_any_library() -> None:
    names = ["Acme, Inc.", None, "Öst", "ACME INC", None, "ost"]
    for given in (
        *(pd.Series(names, dtype=dtype) for dtype in (object, "string", "category")),
        *(pl.Series(names, dtype=dtype) for dtype in (pl.String, pl.Categorical)),
        pa.array(names),
        pa.array(names).dictionary_encode(),
        pa.chunked_array([names[:2], names[2:]]),
        pa.chunked_array([names[:2], names[2:]]).dictionary_encode(),
        np.array([name or "" for name in names]),
        iter(names),
    ):
        found = sparring.match(given)
        assert found["right_row"].tolist() == [3, 5]
        assert found["left"].tolist() == ["Acme, Inc.", "Öst"]
