"""What differs between NumPy with SciPy, CuPy and PyTorch. The last two are never imported here."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from types import ModuleType

import numpy as np
import scipy.sparse

from sparring._arguments import MAX_SIZE, Array, Shape

Parts = tuple[str, list[Array], Array]
"""A sparse array's format (csr, csc or coo), its arrays of indices, and its values."""

_numpy_name = cache(str)
"""NumPy takes microseconds to name a dtype."""


@dataclass(frozen=True)
class Library:
    """NumPy and SciPy, and the base of the others. Dtypes go by NumPy's names."""

    gpu: int | None = None
    """The GPU that holds the arrays, if any."""
    is_legacy: bool = False
    """Whether sparse results are SciPy's matrices, not its arrays."""

    @property
    def xp(self) -> ModuleType:
        """The module of dense arrays."""
        return np

    @property
    def device(self) -> str:
        return "cpu" if self.gpu is None else f"cuda:{self.gpu}"

    @property
    def dense_type(self) -> type:
        return self.xp.ndarray

    def active(self) -> AbstractContextManager[object]:
        """Makes the GPU the library's current one, and afterwards restores the one that was."""
        return nullcontext()

    def is_sparse(self, array: Array) -> bool:
        return bool(scipy.sparse.issparse(array))

    def dtype(self, array: Array) -> str:
        name = _numpy_name(array.dtype)
        return array.dtype.name if name[0] in "<>" else name

    def parts(self, array: Array) -> Parts:
        if array.format in ("csr", "csc"):
            # SciPy allows unused room after the last entry.
            used = array.indptr[-1] if self.gpu is None and len(array.indptr) else None
            return array.format, [array.indptr, array.indices[:used]], array.data[:used]
        cells = array.tocoo()
        indices = [cells.col] if cells.ndim == 1 else [cells.row, cells.col]
        return _triplets(indices, cells.data, is_padded=array.format in ("bsr", "dia"))

    def contiguous(self, array: Array, dtype: str) -> Array:
        """The array in that dtype and without gaps. It is copied only if need be."""
        return np.require(array, dtype, ["C", "A", "E"])

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.xp.empty(shape, dtype)

    def arange(self, length: int) -> Array:
        return self.xp.arange(length)

    def concatenate(self, arrays: Sequence[Array]) -> Array:
        return arrays[0] if len(arrays) == 1 else self.xp.concatenate(arrays)

    def from_numpy(self, array: Array) -> Array:
        return self.xp.asarray(array)

    def to_numpy(self, array: Array) -> Array:
        return array

    def csr(self, offsets: Array, indices: Array, values: Array, shape: Shape) -> Array:
        """A matrix whose rows keep the given order, where the library allows that."""
        kind = scipy.sparse.csr_matrix if self.is_legacy else scipy.sparse.csr_array
        return kind((values, indices, offsets), shape=shape)

    def sparse_vector(self, indices: Array, values: Array, shape: tuple[int, ...]) -> Array:
        """A sparse vector, row or column."""
        kind = scipy.sparse.coo_matrix if self.is_legacy else scipy.sparse.coo_array
        return kind((values, self._coordinates(indices, shape)), shape=shape)

    def _coordinates(self, indices: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
        if len(shape) == 1:
            return (indices,)
        zeros = self.xp.zeros_like(indices)
        return (indices, zeros) if shape[1] == 1 else (zeros, indices)


class CuPy(Library):
    @property
    def xp(self) -> ModuleType:
        return sys.modules["cupy"]

    @property
    def _sparse(self) -> ModuleType:
        import cupyx.scipy.sparse

        return cupyx.scipy.sparse

    def active(self) -> AbstractContextManager[object]:
        return self.xp.cuda.Device(self.gpu)

    def is_sparse(self, array: Array) -> bool:
        return not isinstance(array, self.xp.ndarray)

    def contiguous(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype, order="C", copy=False)

    def to_numpy(self, array: Array) -> Array:
        return array.get()

    def csr(self, offsets: Array, indices: Array, values: Array, shape: Shape) -> Array:
        if len(values) > MAX_SIZE:
            raise ValueError(f"the result has {len(values)} entries, too many for a CuPy matrix")
        return self._sparse.csr_matrix((values, indices, offsets), shape=shape)

    def sparse_vector(self, indices: Array, values: Array, shape: tuple[int, ...]) -> Array:
        return self._sparse.coo_matrix((values, self._coordinates(indices, shape)), shape=shape)


class Torch(Library):
    @property
    def xp(self) -> ModuleType:
        return sys.modules["torch"]

    @property
    def dense_type(self) -> type:
        return self.xp.Tensor

    def active(self) -> AbstractContextManager[object]:
        return nullcontext() if self.gpu is None else self.xp.cuda.device(self.gpu)

    def is_sparse(self, array: Array) -> bool:
        return bool(array.layout != self.xp.strided)

    def dtype(self, array: Array) -> str:
        return str(array.dtype).removeprefix("torch.")

    def parts(self, array: Array) -> Parts:
        if array.dense_dim():
            raise ValueError("a sparse tensor must have no dense dimension")
        if array.layout == self.xp.sparse_csr:
            return "csr", [array.crow_indices(), array.col_indices()], array.values()
        if array.layout == self.xp.sparse_csc:
            return "csc", [array.ccol_indices(), array.row_indices()], array.values()
        is_padded = array.layout != self.xp.sparse_coo
        cells = array.to_sparse_coo().coalesce()
        return _triplets(list(cells.indices()), cells.values(), is_padded)

    def contiguous(self, array: Array, dtype: str) -> Array:
        return array.detach().to(getattr(self.xp, dtype)).resolve_neg().contiguous()

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.xp.empty(shape, dtype=getattr(self.xp, dtype), device=self.device)

    def arange(self, length: int) -> Array:
        return self.xp.arange(length, device=self.device)

    def from_numpy(self, array: Array) -> Array:
        return self.xp.from_numpy(array).to(self.device)

    def to_numpy(self, array: Array) -> Array:
        return array.detach().cpu().numpy()

    def csr(self, offsets: Array, indices: Array, values: Array, shape: Shape) -> Array:
        # PyTorch requires each row in order of column.
        offsets = offsets.long()
        indices = indices.long()
        rows = self.xp.repeat_interleave(offsets.diff(), output_size=len(values))
        order = (rows * shape[1] + indices).argsort()
        return self.xp.sparse_csr_tensor(
            offsets, indices[order], values[order], shape, device=self.device
        )

    def sparse_vector(self, indices: Array, values: Array, shape: tuple[int, ...]) -> Array:
        cells = self.xp.stack(self._coordinates(indices.long(), shape))
        return self.xp.sparse_coo_tensor(cells, values, shape, device=self.device).coalesce()


NUMPY = Library()


def _triplets(indices: list[Array], values: Array, is_padded: bool) -> Parts:
    """The zeros that fill up a format's blocks or diagonals are no entries."""
    if not is_padded:
        return "coo", indices, values
    is_entry = values != 0
    return "coo", [each[is_entry] for each in indices], values[is_entry]


def library_of(array: object) -> Library:
    """The library that an array belongs to. Anything unknown is left to NumPy."""
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        if array.device.type not in ("cpu", "cuda"):
            raise TypeError(f"a tensor must be on the CPU or on CUDA, not on {array.device}")
        return Torch(array.device.index if array.is_cuda else None)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return CuPy(array.device.id)
    if (sparse := sys.modules.get("cupyx.scipy.sparse")) and sparse.issparse(array):
        return CuPy(array.data.device.id)  # type: ignore[attr-defined]
    return Library(is_legacy=True) if isinstance(array, scipy.sparse.spmatrix) else NUMPY
