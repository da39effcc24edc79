"""Checks the command against SciPy and NumPy: their files, our files, and every metric.

Usage: python cli/tests/scipy_agrees.py PROGRAM [DEVICE]
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from scipy.spatial.distance import cdist

VALUE_TYPES = [
    "bool",
    "int8",
    "uint16",
    "int32",
    "int64",
    "uint64",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
SET_METRICS = ["jaccard", "dice", "russellrao"]
OTHER_METRICS = [
    "euclidean",
    "sqeuclidean",
    "cityblock",
    "chebyshev",
    "canberra",
    "braycurtis",
    "hamming",
    "cosine",
    "correlation",
    "jensenshannon",
]

random = np.random.default_rng(2026)


def run(*arguments: object) -> None:
    device = sys.argv[2] if len(sys.argv) > 2 else "cpu"
    command = [sys.argv[1], "--device", device, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}: {done.stderr}"


def load(path: Path) -> np.ndarray:
    readers = {".npy": np.load, ".npz": scipy.sparse.load_npz}
    matrix = readers.get(path.suffix, scipy.io.mmread)(path)
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


def sample(shape: tuple[int, int], value_type: str) -> np.ndarray:
    cells = 100 * random.random(shape) * (random.random(shape) < 0.5)
    return (cells * (1 - 0.3j) if "complex" in value_type else cells).astype(value_type)


def saved_by_python(folder: Path, cells: np.ndarray) -> Iterator[Path]:
    for layout in ("csr", "csc", "coo"):
        scipy.sparse.save_npz(folder / "in.npz", scipy.sparse.coo_array(cells).asformat(layout))
        yield folder / "in.npz"
    for dense in (cells, np.asfortranarray(cells).astype(cells.dtype.newbyteorder(">"))):
        np.save(folder / "in.npy", dense)
        yield folder / "in.npy"


def conversions_keep_values_and_precision(folder: Path) -> None:
    for value_type in VALUE_TYPES:
        cells = sample((7, 5), value_type)
        kept_type = cells.dtype if cells.dtype.kind in "fc" else np.int64
        for source in saved_by_python(folder, cells):
            for name in ("out.npz", "out.npy", "out.mtx", "out.mtx.gz"):
                run("convert", source, folder / name)
                converted = load(folder / name)
                np.testing.assert_array_equal(converted, cells)
                assert "mtx" in name or converted.dtype == kept_type, (value_type, name)


def every_symmetry_reads_as_scipy_wrote_it(folder: Path) -> None:
    cells = sample((6, 6), "complex128")
    for symmetry, whole in {
        "symmetric": cells + cells.T,
        "skew-symmetric": cells - cells.T,
        "hermitian": cells + cells.conj().T,
    }.items():
        for matrix in (whole, scipy.sparse.coo_array(whole)):
            scipy.io.mmwrite(folder / "in.mtx", matrix, symmetry=symmetry)
            run("convert", folder / "in.mtx", folder / "out.npy")
            np.testing.assert_array_equal(load(folder / "out.npy"), whole)


def distances_match_cdist(folder: Path) -> None:
    a, b = sample((9, 40), "float64"), sample((13, 40), "float64")
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    for metric in SET_METRICS + OTHER_METRICS:
        flags = ["--metric", metric, "--precision", "f64", "-o", folder / "d.npy"]
        run("distances", folder / "a.npy", folder / "b.npy", *flags)
        expected = cdist(a != 0, b != 0, metric) if metric in SET_METRICS else cdist(a, b, metric)
        np.testing.assert_allclose(load(folder / "d.npy"), expected, rtol=1e-10, err_msg=metric)


if __name__ == "__main__":
    for check in (
        conversions_keep_values_and_precision,
        every_symmetry_reads_as_scipy_wrote_it,
        distances_match_cdist,
    ):
        with tempfile.TemporaryDirectory() as name:
            check(Path(name))
        print(f"{check.__name__} ... ok")
