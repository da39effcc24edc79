"""Runs on a real cluster of two worker processes."""

import gc
import os
import signal
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
import sparring
from distributed import Client
from sparring import _native
from sparring.dask import NeighborIndex, _cluster
from support import assert_close, random_rows

Maker = Callable[..., NeighborIndex]
X = random_rows(230, 30)


@pytest.fixture(scope="module")
def client() -> Iterator[Client]:
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as started:
        yield started


@pytest.fixture
def sharded(client: Client, device: str) -> Maker:
    client.wait_for_workers(2)
    return lambda *rows, **options: NeighborIndex(*rows, device=device, **options)


def chunked(matrix: sp.csr_array, heights: object = 25) -> da.Array:
    return da.from_array(sp.csr_matrix(matrix), (heights, -1), asarray=False)


def assert_same_lists(lazy: tuple[Any, Any], expected: tuple[Any, Any]) -> None:
    distances, ids = dask.compute(*lazy)
    assert (ids.dtype, ids.tolist()) == (np.int64, expected[1].tolist())
    assert_close(distances, expected[0])


@pytest.mark.parametrize("metric", ["manhattan", "inner_product"])
def test_every_search_agrees_with_one_index(sharded: Maker, metric: str) -> None:
    # Some chunks are empty, and each of the 20 shards has fewer rows than k.
    rows = chunked(X, (0, 7, 100, 0, 123))
    index, one = sharded(rows, metric, shard_rows=12), sparring.NeighborIndex(X, metric)
    radius = 6.0 if metric == "manhattan" else 1.5
    for options in [
        {},
        {"exclude_self": True},
        {"radius": radius, "overlapping": True},
        {"among": [229, 3, 3, 120], "exclude_self": True},
        {"among": np.arange(230) % 3 == 0},
    ]:
        expected = one.search(X, 15, **options)
        assert_same_lists(index.search(rows, 15, block_rows=100, **options), expected)
    for k in (None, 3):
        graph = index.within(X, radius, k=k, exclude_self=True, block_rows=100).compute()
        expected = one.within(X, radius, k=k, exclude_self=True)
        assert expected.nnz > 230
        for array in ("indptr", "indices", "data"):
            assert_close(getattr(graph, array), getattr(expected, array))


def test_ties_go_by_global_row_and_short_lists_are_padded(sharded: Maker) -> None:
    copies = sp.csr_array(np.ones((5, 2)))
    index = sharded(chunked(copies, 2), "manhattan")
    distances, ids = dask.compute(*index.search(copies, 6, radius=0, exclude_self=True))
    assert ids[3].tolist() == [0, 1, 2, 4, -1, -1]
    assert distances[3].tolist() == [0, 0, 0, 0, np.inf, np.inf]
    assert index.search(copies[:0], 2)[1].compute().shape == (0, 2)


@pytest.mark.ecosystem
def test_an_h5ad_is_searched_and_the_lists_are_stored_by_blocks(
    sharded: Maker, tmp_path: Path
) -> None:
    import anndata
    import h5py

    cells = random_rows(2500, 40, 1)
    anndata.AnnData(sp.csr_matrix(cells)).write_h5ad(tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "cells.h5ad") as file:
        rows = anndata.experimental.read_elem_lazy(file["X"])
    lazy = sharded(rows, "euclidean").search(rows, 5, exclude_self=True, block_rows=700)
    paths = [str(tmp_path / name) for name in ("distances.zarr", "ids.zarr")]
    dask.compute(
        *(array.to_zarr(path, compute=False) for array, path in zip(lazy, paths, strict=True))
    )
    expected = sparring.NeighborIndex(cells, "euclidean").search(cells, 5, exclude_self=True)
    assert_same_lists(tuple(map(da.from_zarr, paths)), expected)


def test_files_share_their_columns_and_their_index_base(sharded: Maker, tmp_path: Path) -> None:
    texts = ["0 2:1\n0 1:1 2:1\n", "0 0:1 5:2\n"]
    paths = [tmp_path / f"{at}.svm" for at in range(2)]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    index = sharded(paths, "manhattan")
    assert index.shape == (3, 6)
    assert_same_lists(
        index.search(paths[:1], 3), ([[0, 1, 4], [0, 1, 5]], np.array([[0, 1, 2], [1, 0, 2]]))
    )
    sparring.write(tmp_path / "narrow.npz", X[:, :4])
    with pytest.raises(ValueError, match=r"narrow\.npz has 4 columns"):
        sharded([*paths, tmp_path / "narrow.npz"])


def test_a_stated_base_holds_and_a_doubtful_one_is_refused(sharded: Maker, tmp_path: Path) -> None:
    rows, stated, bare, queries = "0 1:1\n0 2:1\n", *(tmp_path / f"{at}.svm" for at in range(3))
    stated.write_text("# Column indices are zero-based\n" + rows)
    bare.write_text(rows)
    queries.write_text("0 0:0.5 2:1\n")
    index = sharded([stated])
    assert index.search([queries], 1)[1].compute().tolist() == [[1]]
    assert index.search([bare], 1)[1].compute().tolist() == [[0], [1]]
    with pytest.raises(ValueError, match="states no base"):
        sharded([bare]).search([queries], 1)


def test_errors_name_the_global_row(sharded: Maker) -> None:
    bad = X.tolil()
    bad[201, 4] = np.nan
    with pytest.raises(ValueError, match="row 201, column 4 of the corpus"):
        sharded(chunked(bad.tocsr()))
    index = sharded(chunked(X))
    with pytest.raises(ValueError, match="row 201, column 4 of the queries"):
        index.search(chunked(bad.tocsr()), 1, block_rows=60)[0].compute()
    for options, message in [({"k": 231}, "k = 231"), ({"k": 1, "among": [230]}, "no row 230")]:
        with pytest.raises(ValueError, match=message):
            index.search(X, **options)


def test_chunks_are_read_once_and_never_by_the_client(sharded: Maker, tmp_path: Path) -> None:
    def note(chunk: sp.csr_matrix) -> sp.csr_matrix:
        with (tmp_path / "readers").open("a") as file:
            print(os.getpid(), file=file)
        return chunk

    rows = chunked(X, 23)
    index = sharded(rows.map_blocks(note, meta=rows._meta))
    for k in (1, 2):
        assert index.search(X, k)[1].compute()[:, 0].tolist() == list(range(230))
    readers = (tmp_path / "readers").read_text().split()
    assert len(readers) == 10
    assert str(os.getpid()) not in readers


def test_a_killed_worker_costs_no_list(client: Client, sharded: Maker, tmp_path: Path) -> None:
    def die_once(chunk: sp.csr_matrix, block_id: tuple[int, int]) -> sp.csr_matrix:
        time.sleep(0.02)
        if block_id[0] == 12 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    index, rows = sharded(chunked(X), "manhattan"), chunked(X, 10)
    lazy = index.search(rows.map_blocks(die_once, meta=rows._meta), 4, block_rows=10)
    assert_same_lists(lazy, sparring.NeighborIndex(X, "manhattan").search(X, 4))
    assert (tmp_path / "died").exists()


def test_dense_chunks_of_any_dtype_are_read(sharded: Maker) -> None:
    rows = X.toarray().astype(np.float16)
    ids = sharded(da.from_array(rows, (50, 20))).search(da.from_array(rows), 1)[1]
    assert ids.compute()[:, 0].tolist() == list(range(230))


def test_a_lazy_result_outlives_its_index(sharded: Maker, client: Client) -> None:
    lazy = sharded(chunked(X)).search(X, 2)
    gc.collect()
    # The scheduler has heard of any released shard once it answers this.
    client.submit(time.sleep, 0.1).result()
    assert_same_lists(lazy, sparring.NeighborIndex(X).search(X, 2))


def test_exclude_self_needs_the_corpuss_rows(sharded: Maker) -> None:
    index, options = sharded(chunked(X)), {"exclude_self": True, "first_query_row": 110}
    expected = sparring.NeighborIndex(X).search(X[110:120], 3, **options)
    assert_same_lists(index.search(X[110:120], 3, **options), expected)
    for first in (None, 221):
        with pytest.raises(ValueError, match="exclude_self"):
            index.search(X[:10], 3, exclude_self=True, first_query_row=first)


def test_a_lost_shard_is_built_again_unless_its_file_has_changed(tmp_path: Path) -> None:
    sparring.write(tmp_path / "a.npz", X)
    with Client(n_workers=1, dashboard_address=None, set_as_default=False) as client:
        index = NeighborIndex([tmp_path / "a.npz"], device="cpu", client=client)

        def search_after_a_restart() -> list[int]:
            client.restart_workers(list(client.nthreads()))
            return client.compute(index.search(X, 1)[1]).result(120)[:, 0].tolist()

        assert search_after_a_restart() == list(range(230))
        sparring.write(tmp_path / "a.npz", X[::-1])
        with pytest.raises(ValueError, match="input has changed"):
            search_after_a_restart()


def test_workers_of_one_process_take_a_gpu_each(monkeypatch: pytest.MonkeyPatch) -> None:
    started = []
    monkeypatch.setattr(_native, "gpu_count", lambda: 8)
    monkeypatch.setattr(_native, "find_device", started.append)
    options = {"processes": False, "dashboard_address": None, "set_as_default": False}
    with Client(n_workers=2, **options) as client:
        _cluster.prepare(client)
        for worker in client.nthreads():
            client.submit(_cluster.own_device, "auto", workers=worker, pure=False).result()
    assert sorted(started) == ["cuda:0", "cuda:1"]
