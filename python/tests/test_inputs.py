import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import sparring
from sparring import Matrix
from support import assert_close

CELLS = np.array([[1, 0, 3, 0], [0, 0, 0, 0], [0, 2, 1, 4]])


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_every_format_is_read_and_results_keep_its_kind(format: str, kind: str) -> None:
    given = getattr(sp, f"{format}_{kind}")(CELLS)
    assert_close(Matrix(given).to_scipy(), CELLS)
    assert type(sparring.NeighborIndex(given).within(given, 1)) is getattr(sp, f"csr_{kind}")


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefdg", ">f4"])
def test_every_real_dtype_is_read(dtype: str) -> None:
    cells = CELLS.astype(dtype)
    matrix = Matrix(np.asfortranarray(cells))
    assert matrix.dtype == (np.float32 if dtype in [*"?bBhHef", ">f4"] else np.float64)
    assert_close(matrix.to_scipy(), cells.astype(float))


@pytest.mark.parametrize("dtype", [np.float32, np.int64, bool])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_untidy_arrays_are_read_and_left_alone(index_type: type, dtype: type, device: str) -> None:
    given = sp.csr_array((2, 3), dtype=dtype)
    given.indptr = np.array([0, 3, 4], index_type)
    given.indices = np.array([2, 9, 0, 9, 2, 9, 1, 9], index_type)[::2]
    given.data = np.array([4, 3, 2, 1], dtype)[::-1]
    for array in (given.indptr, given.indices, given.data):
        array.flags.writeable = False
    expected = np.array([[2, 0, 4], [0, 4, 0]], dtype).astype(float)
    assert_close(Matrix(given, device).to_scipy(), expected)
    assert given.indices.tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_a_corrupt_matrix_is_refused(format: str, device: str) -> None:
    given = sp.csr_array(CELLS).asformat(format)
    given.indices[1] = 77
    with pytest.raises(ValueError, match="index 77 of entry 1"):
        Matrix(given, device)


def test_a_matrix_does_not_follow_its_source_and_pickles(device: str) -> None:
    given = sp.csc_array(CELLS.astype(float))
    matrix = Matrix(given, device)
    given.data[:] = 0
    again = pickle.loads(pickle.dumps(matrix))
    assert (again.format, again.device, again.nnz) == ("csc", matrix.device, 5)
    assert_close(Matrix(again, "cpu", dtype="float32", format="csr").to_scipy(), CELLS)


@pytest.mark.parametrize("name", ["a.mtx", "a.mtx.gz", "a.npz", "a.npy", "a.svm"])
def test_files_are_written_and_read(name: str, tmp_path: Path) -> None:
    sparring.write(tmp_path / name, sp.csr_array(CELLS))
    assert_close(sparring.read(tmp_path / name), CELLS)
    wider = sparring.read(tmp_path / name, dtype=np.float32, columns=6)
    assert (wider.shape, wider.dtype) == ((3, 6 if name == "a.svm" else 4), np.float32)
