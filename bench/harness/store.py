"""Inputs on disk, each built once by whichever process asks first.

An input is a folder of flat arrays in the machine's byte order, in files such as
`values.float32`, which any language reads without a parser.
"""

import fcntl
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Array = NDArray[Any]
Contents = Mapping[str, Array | bytes]
"""What a recipe returns. Bytes become a file of exactly that name."""


class Input:
    """A recipe, which takes a `Store` and then `arguments`, and returns `Contents`."""

    def __init__(self, recipe: Callable[..., Contents], *arguments: str | float) -> None:
        self.recipe = recipe
        self.arguments = arguments
        self.name = "-".join([recipe.__name__, *map(str, arguments)])


@dataclass(frozen=True)
class Store:
    """Where inputs are kept, and the settings that their recipes follow."""

    root: Path
    real_matrices: Path | None
    real_data: Path | None
    shrink: int

    def folder(self, wanted: Input) -> Path:
        """Builds the input unless it is there, or waits for the process that is building it."""
        folder = self.root / wanted.name
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / f"{wanted.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                partial = self.root / f"{wanted.name}.partial"
                write_folder(partial, wanted.recipe(self, *wanted.arguments))
                partial.rename(folder)
        return folder

    def array(self, wanted: Input, name: str) -> Array:
        return read_array(self.folder(wanted), name)

    def csr(self, wanted: Input) -> sp.csr_matrix:
        return read_csr(self.folder(wanted))


def write_folder(folder: Path, contents: Contents) -> None:
    """Replaces whatever the folder held."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, content in contents.items():
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        else:
            content.tofile(folder / f"{name}.{content.dtype}")


def read_array(folder: Path | str, name: str) -> Array:
    """Maps the file. Writing to the array changes only this process's copy."""
    (path,) = Path(folder).glob(f"{name}.*")
    dtype = np.dtype(path.suffix[1:])
    return np.asarray(np.memmap(path, dtype, "c")) if path.stat().st_size else np.empty(0, dtype)


def read_csr(folder: Path | str) -> sp.csr_matrix:
    arrays = tuple(read_array(folder, name) for name in ("values", "indices", "offsets"))
    return sp.csr_matrix(arrays, tuple(read_array(folder, "shape").tolist()))


def csr_contents(matrix: sp.spmatrix, dtype: type = np.float32) -> dict[str, Array]:
    """The matrix as CSR with sorted int32 indices."""
    matrix = sp.csr_matrix(matrix, dtype=dtype)
    matrix.sort_indices()
    return {
        "shape": np.array(matrix.shape, np.int32),
        "offsets": matrix.indptr.astype(np.int32, copy=False),
        "indices": matrix.indices.astype(np.int32, copy=False),
        "values": matrix.data,
    }
