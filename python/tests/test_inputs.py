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
    assert sparring.read(tmp_path / name, dtype=np.float32, columns=4).dtype == np.float32


def test_arguments_that_a_file_contradicts_are_refused(tmp_path: Path) -> None:
    sparring.write(tmp_path / "a.mtx", CELLS)
    sparring.write(tmp_path / "a.svm", CELLS)
    assert sparring.read(tmp_path / "a.svm", columns=6).shape == (3, 6)
    for name, options, words in [
        ("a.mtx", {"columns": 6}, "has 4 columns, not 6"),
        ("a.svm", {"columns": 3}, "has 4 columns, not 3"),
        ("a.mtx", {"zero_based": True}, "only for LIBSVM"),
        ("a.mtx", {"format": "npz"}, "another format"),
    ]:
        with pytest.raises(ValueError, match=words):
            sparring.read(tmp_path / name, **options)
    with pytest.raises(ValueError, match="only for LIBSVM"):
        sparring.write(tmp_path / "b.mtx", CELLS, zero_based=True)


@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
def test_no_integer_is_rounded_unasked(kind: type, tmp_path: Path, device: str) -> None:
    odd, even = kind([[0, -(2**53) - 1]]), kind([[0, 2**60]])
    np.save(tmp_path / "odd.npy", [[2**53 + 1]])
    single = sparring.NeighborIndex(np.float32([[0, 1]]), "l1", device=device)
    for call in [
        lambda: sparring.write(tmp_path / "a.mtx", odd),
        lambda: sparring.read(tmp_path / "odd.npy"),
        lambda: sparring.pairwise_distances(odd, device=device),
        lambda: Matrix([[2**70 + 1]]),
        lambda: single.search(kind([[0, 2**24 + 1]]), 1),
        lambda: single.add(kind([[0, 2**24 + 1]])),
    ]:
        with pytest.raises(ValueError, match="integer.* exact"):
            call()
    assert not (tmp_path / "a.mtx").exists()
    assert Matrix(even, device).to_scipy().data == 2**60
    assert Matrix(kind([[2**24 + 1]]), device, dtype="float32").to_scipy().data == 2**24


def test_a_query_that_would_vanish_in_float32_is_refused() -> None:
    with pytest.raises(ValueError, match="too small"):
        sparring.NeighborIndex(CELLS > 0, "jaccard").search(CELLS * 1e-60, 1)


def test_masked_values_are_refused() -> None:
    masked = np.ma.masked_equal(CELLS, 2)
    for call in [
        lambda: Matrix(masked),
        lambda: Matrix(list(masked)),
        lambda: sparring.gemv(CELLS, masked[2]),
        lambda: Matrix(CELLS)[masked[2, :2]],
    ]:
        with pytest.raises(ValueError, match="masked"):
            call()
    assert_close(Matrix(np.ma.array(CELLS)).to_scipy(), CELLS)


def test_the_padding_of_blocks_and_diagonals_is_no_entry(device: str) -> None:
    diagonals = sp.dia_array(([[1, 0, 2], [9, 3, 0]], [0, 1]), shape=(3, 3))
    for given in (sp.bsr_array(CELLS, blocksize=(3, 2)), diagonals):
        assert Matrix(given, device).nnz == np.count_nonzero(given.toarray())


def test_true_given_twice_is_true_in_a_vector(device: str) -> None:
    x = sp.coo_array(([True, True], ([1, 1],)), shape=(4,))
    assert sparring.gemv(CELLS, x, device=device).toarray().tolist() == [0, 0, 2]
