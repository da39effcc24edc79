"""RAFT's sparse distances and search, through the C entry points of raft_peer.cu."""

import ctypes
from pathlib import Path

import cupy as cp
from cupyx.scipy.sparse import csr_matrix


class Csr(ctypes.Structure):
    _fields_ = (
        ("rows", ctypes.c_int),
        ("cols", ctypes.c_int),
        ("nnz", ctypes.c_int),
        ("offsets", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
        ("values", ctypes.c_void_p),
    )


class Raft:
    """One metric of RAFT's. The memory that its calls have pooled is freed with it."""

    def __init__(self, folder: Path, metric: str, p: float) -> None:
        self._library = ctypes.CDLL(str(folder.resolve() / "libraft_peer.so"))
        self._metric = (metric.encode(), ctypes.c_float(p))

    def __del__(self) -> None:
        if hasattr(self, "_library"):
            self._library.raft_release()

    def distances(self, a: csr_matrix, b: csr_matrix) -> None:
        out = cp.empty((a.shape[0], b.shape[0]), cp.float32)
        self._call("raft_pairwise", a, b, address(out))

    def search(self, queries: csr_matrix, corpus: csr_matrix, k: int, corpus_batch: int) -> None:
        count = queries.shape[0]
        ids, distances = cp.empty((count, k), cp.int32), cp.empty((count, k), cp.float32)
        outputs = address(ids), address(distances)
        self._call("raft_knn", queries, corpus, k, corpus_batch, count, *outputs)

    def _call(self, function: str, a: csr_matrix, b: csr_matrix, *rest: object) -> None:
        views = [Csr(*m.shape, m.nnz, *map(address, (m.indptr, m.indices, m.data))) for m in (a, b)]
        status = self._library[function](*map(ctypes.byref, views), *self._metric, *rest)
        if status:
            raise RuntimeError(f"{function} returned {status}")


def address(array: cp.ndarray) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.data.ptr)
