"""Times the GPU peers, each at the best of its settings. Inputs and outputs stay on the GPU.

usage: python3 -m bench.peers.gpu RAFT_DIR [JOB_FILE...]
"""

import math
import sys
from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path

import torch  # First: it loads the CUDA libraries that RAFT links to.

# isort: split
import cupy as cp
import numpy as np
from cupyx import cusparse
from cupyx.scipy.sparse import csr_matrix, linalg
from sklearn.preprocessing import normalize

from bench.harness.store import read_array, read_csr
from bench.harness.worker import Figures
from bench.peers.raft import Raft
from bench.peers.serve import Work, median_ms, serve

SET_METRICS = ("jaccard", "dice", "russellrao")
DISTRIBUTION_METRICS = ("hellinger", "jensenshannon", "kl_divergence")
TILE = 32
SCREENED = 32
"""The fp16 peer keeps so many candidates for each query. Scoring them exactly is not timed."""
ALIGNMENT = 64
"""Tensor cores are quickest on sizes that are multiples of this."""


def best_of(settings: dict[str, Work], compiles: bool = True) -> Figures:
    """The time of each setting that runs, and the least as `ms`."""
    times: dict[str, float] = {}
    for name, work in settings.items():
        try:
            best = min(times.values(), default=math.inf)
            times[name] = median_ms(work, cp.cuda.runtime.deviceSynchronize, best, compiles)
        except (RuntimeError, MemoryError) as error:
            print(f"setting {name} failed: {error}"[:200], file=sys.stderr)
        cp.get_default_memory_pool().free_all_blocks()
        torch.cuda.empty_cache()
    if not times:
        raise RuntimeError("every setting failed")
    return {"ms": min(times.values())} | (times if len(settings) > 1 else {})


def timed(work: Work) -> Figures:
    return best_of({"default": work})


@lru_cache(maxsize=4)
def upload(folder: str) -> csr_matrix:
    return csr_matrix(read_csr(folder))


def as_tensor(matrix: csr_matrix) -> torch.Tensor:
    parts = map(torch.from_dlpack, (matrix.indptr, matrix.indices, matrix.data))
    return torch.sparse_csr_tensor(*parts, matrix.shape)


def upload_for_raft(folder: str, metric: str) -> csr_matrix:
    """RAFT leaves it to the caller to turn rows into sets or distributions."""
    if metric in SET_METRICS:
        return csr_matrix(read_csr(folder).sign())
    if metric in DISTRIBUTION_METRICS:
        return csr_matrix(normalize(read_csr(folder), "l1"))
    return upload(folder)


def warm_raft(metric: str, p: float, b: csr_matrix) -> Raft:
    """Makes RAFT's handles and loads its kernels, since a slow job is run only once."""
    raft = Raft(Path(sys.argv[1]), metric, p)
    few = b[: min(256, b.shape[0])]
    raft.search(few, few, 1, few.shape[0])
    return raft


def raft_search(corpus: str, queries: str, metric: str, p: float, k: int) -> Figures:
    a, b = upload_for_raft(queries, metric), upload_for_raft(corpus, metric)
    raft = warm_raft(metric, p, b)
    batches = sorted({min(size, b.shape[0]) for size in (1 << 15, 1 << 19)})
    return best_of(
        {f"batch_{n}": partial(raft.search, a, b, k, n) for n in batches}, compiles=False
    )


def raft_distances(corpus: str, queries: str, metric: str, p: float) -> Figures:
    a, b = upload_for_raft(queries, metric), upload_for_raft(corpus, metric)
    work = partial(warm_raft(metric, p, b).distances, a, b)
    return best_of({"default": work}, compiles=False)


def as_dense_halves(matrix: csr_matrix) -> torch.Tensor:
    """The matrix in half precision, padded with zeros to aligned sizes."""
    shape = [-(-size // ALIGNMENT) * ALIGNMENT for size in matrix.shape]
    offsets, columns, values = map(torch.from_dlpack, (matrix.indptr, matrix.indices, matrix.data))
    rows = torch.repeat_interleave(offsets.diff().long())
    dense = torch.zeros(shape, dtype=torch.float16, device=values.device)
    dense[rows, columns.long()] = values.half()
    return dense


def fp16(corpus: str, queries: str, k: int) -> Figures:
    """A dense product on tensor cores, then a top-k. Making the dense operands is free."""
    a, b = as_dense_halves(upload(queries)), as_dense_halves(upload(corpus))
    return timed(lambda: torch.topk(a @ b.T, max(k, SCREENED), dim=1))


def product_search(corpus: str, queries: str, k: int) -> Figures:
    """Cosine or euclidean search as people write it by hand: a product, then a top-k.

    The rows' norms, and transposing and densifying the corpus, are free.
    """
    a, b = upload(queries), upload(corpus)
    rows, columns = as_tensor(b), b.T.tocsr()

    def in_blocks(size: int, search: Callable[[csr_matrix], object]) -> Work:
        blocks = [a[at : min(at + size, a.shape[0])] for at in range(0, a.shape[0], size)]
        return lambda: [search(block) for block in blocks]

    def top_k(scores: cp.ndarray) -> object:
        return torch.topk(torch.from_dlpack(scores), k, dim=1)

    def by_spmm(block: csr_matrix) -> object:
        return torch.topk(rows @ torch.from_dlpack(block.toarray(order="F")).T, k, dim=0)

    settings = {f"spmm_{size}": in_blocks(size, by_spmm) for size in (256, 1024, 4096)}
    if b.shape[0] * b.shape[1] < 2e9:
        dense = b.toarray()
        settings["gemm"] = lambda: top_k(a.toarray() @ dense.T)
    # SpGEMM stores every product, so it stands a chance only with fewer of them than pairs.
    products = int(cp.diff(columns.indptr)[a.indices].sum(dtype=cp.int64))
    if products < a.shape[0] * b.shape[0]:
        for size in (256, 1024):
            settings[f"spgemm_{size}"] = in_blocks(size, lambda q: top_k((q @ columns).toarray()))
    return best_of(settings)


def spmv(matrix: str) -> Figures:
    a = upload(matrix)
    x, y = cp.ones(a.shape[1], cp.float32), cp.empty(a.shape[0], cp.float32)
    return timed(lambda: cusparse.spmv(a, x, y))


def spgemm_as_gemv(matrix: str, x: str) -> Figures:
    row, columns = upload(x), upload(matrix).T.tocsr()
    return timed(lambda: cusparse.spgemm(row, columns))


def bfs(matrix: str, reference: str) -> Figures:
    """Each step is cuSPARSE's SpMV, and then one fused pass that masks it and notes the level."""
    edges = upload(matrix).copy()
    edges.data[:] = 1
    source = int(read_array(reference, "source")[0])
    visit = cp.ElementwiseKernel(
        "float32 sum, float32 level",
        "float32 levels, float32 frontier",
        "frontier = sum > 0 && levels == 0; if (frontier) levels = level",
    )

    def search() -> None:
        levels, frontier, sums = cp.zeros((3, edges.shape[0]), cp.float32)
        levels[source] = frontier[source] = level = 1
        while frontier.any():
            level += 1
            visit(cusparse.spmv(edges, frontier, sums), np.float32(level), levels, frontier)

    return timed(search)


def cg(matrix: str, tolerance: float) -> Figures:
    a = upload(matrix).astype(cp.float64)
    solve = partial(linalg.cg, a, cp.ones(a.shape[0]), rtol=tolerance)
    steps: list[None] = []
    solve(callback=lambda _: steps.append(None))
    return {"ms": timed(solve)["ms"] / len(steps), "iterations": len(steps)}


@cache
def transpose_kernel() -> cp.RawKernel:
    source = Path(__file__).with_name("transpose.cu").read_text()
    return cp.RawKernel(source, "transpose", options=(f"-DTILE={TILE}",))


def transpose(source: cp.ndarray, out: cp.ndarray, mask: cp.ndarray | None = None) -> None:
    rows, cols = out.shape
    grid = (-(-cols // TILE), -(-rows // TILE))
    mask_address = np.uint64(0 if mask is None else mask.data.ptr)
    arguments = (source, mask_address, out, np.int32(rows), np.int32(cols))
    transpose_kernel()(grid, (TILE, 8), arguments)


def masked_spmm(operands: str, keep_below: float | None) -> Figures:
    """SpMM of all cells, then, if there is a mask, a pass that copies the cells which it keeps."""
    b = as_tensor(upload(operands))
    a = cp.asarray(read_array(operands, "dense")).reshape(-1, b.shape[1])
    a_transposed = cp.empty(a.shape[::-1], cp.float32)
    out = cp.zeros((a.shape[0], b.shape[0]), cp.float32)
    mask = None
    if keep_below is not None:
        draws = cp.asarray(read_array(operands, "draws")).reshape(out.shape)
        mask = (draws.astype(cp.float32) < keep_below).astype(cp.float32)

    def multiply(copy_a: bool) -> None:
        if copy_a:
            transpose(a, a_transposed)
        product = b @ (torch.from_dlpack(a_transposed) if copy_a else torch.from_dlpack(a).T)
        if mask is not None:
            transpose(cp.from_dlpack(product.contiguous()), out, mask)

    return best_of({"a_copied": partial(multiply, True), "a_viewed": partial(multiply, False)})


def card_rates() -> Figures:
    """Bytes read plus written by a large copy, and f32 multiply-adds by a large gemm, per ms."""
    source, target = torch.ones(1 << 28, device="cuda"), torch.empty(1 << 28, device="cuda")
    square = torch.rand(8192, 8192, device="cuda")
    return {
        "bytes_per_ms": 2 * source.nbytes / timed(lambda: target.copy_(source))["ms"],
        "products_per_ms": len(square) ** 3 / timed(lambda: square @ square)["ms"],
    }


if __name__ == "__main__":
    neighbors = (raft_search, raft_distances, product_search, fp16)
    serve([*neighbors, spmv, spgemm_as_gemv, bfs, cg, masked_spmm, card_rates], sys.argv[2:])
