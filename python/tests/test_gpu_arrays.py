"""CuPy and PyTorch. These tests need both, and a GPU."""

import ctypes
import importlib

import numpy as np
import pytest
import sparring
from sparring import Matrix, NeighborIndex, _native
from support import assert_close, random_rows

pytestmark = pytest.mark.gpu
X = random_rows(53, 31)
VECTOR = X[:1].toarray().ravel()
REFERENCE = NeighborIndex(X, "l1", device="cpu")
BUSY_CYCLES = 200_000_000
"""About a tenth of a second."""


@pytest.mark.parametrize("where", ["cuda", "cpu"])
@pytest.mark.parametrize("layout", ["strided", "sparse_csr", "sparse_csc", "sparse_coo"])
def test_torch_in_gives_torch_out(layout: str, where: str) -> None:
    import torch

    def host(tensor: torch.Tensor) -> np.ndarray:
        assert tensor.device.type == where
        return tensor.to_dense().cpu().numpy()

    dense = torch.tensor(X.toarray(), device=where, requires_grad=True)
    rows = dense if layout == "strided" else dense.to_sparse(layout=getattr(torch, layout))
    index = NeighborIndex(rows, "l1")
    found = index.search(rows, 4, radius=5, among=torch.arange(40, device=where))
    assert_close(list(map(host, found)), REFERENCE.search(X, 4, radius=5, among=range(40)))
    with torch.sparse.check_sparse_tensor_invariants():
        assert_close(host(index.within(rows, 6)), REFERENCE.within(X, 6))
    assert_close(host(index.distances(rows)), REFERENCE.distances(X))
    assert host(index.within(rows, 0, exclude_self=True)).sum() == 0
    assert_close(host(sparring.gemv(rows, dense[0].to_sparse())), X @ VECTOR)
    assert_close(Matrix(rows).to_torch().to_dense().cpu().numpy(), X)


@pytest.mark.parametrize("format", ["dense", "csr", "csc", "coo"])
def test_cupy_in_gives_cupy_out(format: str, device: str) -> None:
    import cupy
    from cupyx.scipy import sparse

    dense = cupy.asfortranarray(cupy.asarray(X.toarray()))
    rows = dense if format == "dense" else sparse.csr_matrix(X).asformat(format)
    index = NeighborIndex(rows, "l1", device=device)
    found = index.search(rows, 4, radius=5, among=cupy.arange(40))
    assert_close([each.get() for each in found], REFERENCE.search(X, 4, radius=5, among=range(40)))
    assert_close(index.within(rows, 6).get().indices, REFERENCE.within(X, 6).indices)
    assert_close(index.distances(rows).get(), REFERENCE.distances(X))
    assert index.within(rows, 0, exclude_self=True).nnz == 0
    assert_close(sparring.gemv(rows, dense[0], device=device).get(), X @ VECTOR)
    column = sparse.csr_matrix(X[:1].T.tocsr())
    assert_close(sparring.gemv(rows, column, device=device).get(), X @ X[:1].T)
    assert_close(Matrix(rows, device).to_cupy().get(), X)


def test_torch_is_served_in_the_order_of_a_busy_stream() -> None:
    import torch

    index = NeighborIndex(X, "l1", device="cuda")
    source = torch.tensor(X.toarray(), device="cuda")
    rows = torch.empty_like(source)
    with torch.cuda.stream(torch.cuda.Stream()):
        # The first round compiles kernels, and so waits long enough by chance.
        for _ in range(2):
            torch.cuda.synchronize()
            rows.zero_()
            torch.cuda._sleep(BUSY_CYCLES)
            rows.copy_(source)
            distances, _ = index.search(rows, 3)
            rows.zero_()
            assert_close(distances.cpu().numpy(), REFERENCE.search(X, 3)[0])


def test_cupy_is_served_in_the_order_of_a_busy_stream() -> None:
    import cupy

    body = f"long long start = clock64(); while (clock64() - start < {BUSY_CYCLES}) {{}}"
    spin = cupy.RawKernel(f'extern "C" __global__ void spin() {{ {body} }}', "spin")
    index = NeighborIndex(X, "l1", device="cuda")
    source = cupy.asarray(X.toarray())
    rows = cupy.empty_like(source)
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(2):
            cupy.cuda.Device().synchronize()
            rows.fill(0)
            spin((1,), (1,), ())
            rows[...] = source
            distances, _ = index.search(rows, 3)
            rows.fill(0)
            assert_close(distances.get(), REFERENCE.search(X, 3)[0])


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_integers_on_a_gpu_stay_exact(library: str) -> None:
    def on_gpu(cells: list[list[int]]) -> object:
        xp = importlib.import_module(library)
        return xp.asarray(cells) if library == "cupy" else xp.tensor(cells, device="cuda")

    rows = on_gpu([[1, 0], [1, 1], [0, 2]])
    product = sparring.matmul_topn(rows, rows.T, 3, 2)
    assert_close(Matrix(product).to_scipy(), np.diag([0, 0, 4]))
    assert (
        sparring.pairwise_distances(rows * 0, metric="cosine").tolist() == (1 - np.eye(3)).tolist()
    )
    points = on_gpu((np.arange(70_000)[:, None] % 3).tolist())
    index = NeighborIndex([[0], [1], [2]], "l1", device="cuda")
    assert index.search(points, 2, radius=0)[1][-1].tolist() == [0, -1]
    assert Matrix(index.within(points, 0)).to_scipy().indices.tolist() == points[:, 0].tolist()
    assert (rows @ Matrix(np.eye(2), "cuda")).tolist() == rows.tolist()
    with pytest.raises(ValueError, match="cannot hold the integer"):
        Matrix(on_gpu([[2**53 + 1]]))


def test_an_old_producer_is_read_and_another_gpus_array_is_not() -> None:
    import cupy

    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )

    class Unversioned:
        shape = (3,)

        def __init__(self, gpu: int) -> None:
            self.gpu = gpu

        def __dlpack__(self, stream: int) -> object:
            capsule = cupy.ones(3).__dlpack__(stream=stream)
            # `device_id` follows a pointer and `device_type`.
            ctypes.c_int32.from_address(pointer(capsule, b"dltensor") + 12).value = self.gpu
            return capsule

    def upload(gpu: int) -> _native.Data:
        return _native.upload("dense", (1, 3), [], Unversioned(gpu), False, True, True, "cuda:0")

    assert upload(0).size == 3
    with pytest.raises(ValueError, match="cuda:0"):
        upload(1)
