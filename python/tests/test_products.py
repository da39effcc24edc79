import numpy as np
import pytest
import scipy.sparse as sp
import sparring
from sparring import Matrix
from support import assert_close, random_rows

A = random_rows(13, 9)
B = random_rows(7, 9, seed=1)
X = np.array([0, 2.0, 0, 0, 3, 1, 0, 0, 5])


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1), (1, -1)])
def test_gemv_keeps_the_form_of_x(format: str, shape: tuple[int, ...], device: str) -> None:
    matrix = Matrix(A, device, format=format)
    expected = (A @ X).reshape(shape)
    assert_close(sparring.gemv(matrix, X.reshape(shape)), expected)
    y = sparring.gemv(matrix, sp.coo_array(X.reshape(shape)), alpha=2)
    assert sp.issparse(y)
    assert_close(y, 2 * expected)


def test_gemv_takes_semirings_and_masks(device: str) -> None:
    cells = A.toarray()
    wanted = np.arange(13) % 2 == 0
    shortest = np.where(cells != 0, cells + X, np.inf).min(axis=1)
    widest = np.where(cells != 0, np.minimum(cells, X), -np.inf).max(axis=1)
    y = sparring.gemv(A, X, semiring="min_plus", mask=wanted, device=device)
    assert_close(y, np.where(wanted, shortest, np.inf))
    assert_close(sparring.gemv(A, X, semiring="max_min", device=device), widest)
    options = {"mask": sp.coo_array(wanted), "complement": True, "device": device}
    y = sparring.gemv(A, sp.coo_array(X), semiring="or_and", **options)
    assert_close(y, 1.0 * ((A @ X != 0) & ~wanted))
    with pytest.raises(ValueError, match="choose from plus_times"):
        sparring.gemv(A, X, semiring="tropical")


def test_only_the_wanted_cells_are_computed(device: str) -> None:
    cells = random_rows(13, 7, seed=2)
    wanted = cells.toarray() != 0
    product = (A @ B.T).toarray()
    assert_close(sparring.masked_product(A.toarray(), B, cells, device=device), product * wanted)
    others = sparring.masked_product(
        A.toarray(), B, wanted, complement=True, fill=-1, device=device
    )
    assert_close(others, np.where(wanted, -1, product))
    for left, right in [(A, B), (A.toarray(), B), (A, B.toarray()), (A.toarray(), B.toarray())]:
        assert_close(sparring.sampled_product(left, right, cells, device=device), product * wanted)


def test_a_matrix_does_arithmetic_like_scipy(device: str) -> None:
    matrix = Matrix(A, device)
    assert_close((matrix @ B.T).to_scipy(), A @ B.T)
    assert_close(matrix.T @ A.toarray(), A.T @ A)
    assert_close(matrix @ X, A @ X)
    assert_close((3 * matrix + matrix - A).to_scipy(), 3 * A)
    for rows in (slice(2, 5), slice(None, None, -2), slice(4, 4), [-1, 0, 0]):
        assert_close(matrix[rows].to_scipy(), A.toarray()[rows])
    assert_close(matrix.row_norms("l1"), A.sum(axis=1))
    assert_close(matrix.normalized_rows().row_norms(), 1.0 * (A.sum(axis=1) > 0))
    with pytest.raises(IndexError, match="row 13"):
        matrix[13]


def test_a_triangle_is_solved(device: str) -> None:
    square = A[:9] + sp.eye_array(9)
    assert_close(sp.tril(square) @ sparring.solve_triangular(square, X, device=device), X)
    columns = sparring.solve_triangular(square, B.T.toarray(), lower=False, device=device)
    assert_close(sp.triu(square) @ columns, B.T)


def test_a_matrix_stands_on_the_right_too(device: str) -> None:
    matrix = Matrix(A.T, device)
    assert_close(X @ matrix, A @ X)
    for left in (B.toarray(), B.toarray().tolist()):
        assert_close(left @ matrix, B @ A.T)
    assert_close((B @ matrix).to_scipy(), B @ A.T)
    assert_close((3 * A.T - matrix).to_scipy(), 2 * A.T)
    assert_close((A.T + matrix).to_scipy(), 2 * A.T)


@pytest.mark.parametrize(("semiring", "zero"), [("min_plus", np.inf), ("max_min", -np.inf)])
def test_cells_outside_a_mask_hold_the_semirings_zero(
    semiring: str, zero: float, device: str
) -> None:
    operands = (np.ones((2, 2)), np.ones((2, 2)), np.eye(2))
    assert sparring.masked_product(*operands, semiring=semiring, device=device)[0, 1] == zero
    assert sparring.masked_product(*operands, semiring=semiring, fill=0, device=device)[0, 1] == 0


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("largest", [9, 2**24])
def test_a_product_of_integers_is_exact(largest: int, dtype: type, device: str) -> None:
    signs = np.random.default_rng(0).choice([-1, 1], (90, 20))
    rows = sp.csr_array((random_rows(90, 20).toarray() * largest * signs).astype(np.int64))
    product = sparring.matmul_topn(rows.astype(dtype), rows.T.astype(dtype), 90, device=device)
    assert product.dtype == (dtype if largest == 9 else np.int64)
    assert (product != rows @ rows.T).nnz == 0
    with pytest.raises(ValueError, match="not exact"):
        sparring.matmul_topn(*[np.array([[94_906_267]], dtype)] * 2, 1, device=device)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_top_products_lie_strictly_above_the_threshold(dtype: type, device: str) -> None:
    column = np.array([[0.5], [np.nextafter(dtype(0.5), dtype(1))], [0.25]], dtype)
    product = sparring.matmul_topn(column, np.ones((1, 1), dtype), 1, 0.5, device=device)
    assert product.indptr.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("dtype", [np.int16, np.uint16, np.uint32, np.uint64])
def test_a_product_of_other_integers_is_exact_too(dtype: type, device: str) -> None:
    factor = np.array([[30_001]], dtype)
    assert sparring.matmul_topn(factor, factor, 1, device=device).data.tolist() == [30_001**2]
