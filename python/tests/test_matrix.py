import operator
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
import sparring
from sparring import Matrix
from support import assert_close, random_rows

A = random_rows(13, 9) - random_rows(13, 9, seed=1)
B = random_rows(13, 9, seed=2)
DENSE = A.toarray()


@pytest.fixture(params=["csr", "csc"])
def a(request, device):
    return Matrix(A, device, format=request.param)


def dense(value):
    return value.toarray() if hasattr(value, "toarray") else value


@pytest.mark.parametrize(
    "work",
    [
        operator.neg,
        abs,
        lambda a: a / 4,
        lambda a: np.float64(2) * a,
        lambda a: a * B,
        lambda a: B * a,
        lambda a: B - a,
        lambda a: a**2 + abs(a).power(0.3) + abs(a).sqrt() + abs(a).log1p(),
        lambda a: sum([a, a]),
        lambda a: a.multiply(DENSE) + a.multiply(DENSE[0]) + a.multiply(DENSE[:, :1]),
        lambda a: a.multiply(B[[3]]),
        lambda a: a / np.arange(1.0, 10),
        lambda a: a.minimum(B) + 2 * a.maximum(B),
        lambda a: a.minimum(0.2) + 2 * a.maximum(-0.2),
        lambda a: 1.0 * (a > 0.3) + 2.0 * (a <= -0.3),
        lambda a: [
            a.sum(),
            a.mean(),
            a.min(),
            a.max(),
            a.trace(),
            a.count_nonzero(),
            a.ndim,
            a.size,
        ],
        lambda a: np.concatenate([a.sum(0), a.sum(-1), a.mean(0), a.mean(axis=1), a.diagonal()]),
        lambda a: np.concatenate([np.ravel(dense(each)) for each in (a.min(0), a.max(1))]),
        lambda a: a.transpose().conj().copy().tocsc().astype(np.float32).dot(np.eye(13, dtype="f")),
        lambda a: np.concatenate([a.tocsr().data, a.tocsr().indices, a.tocsc().indptr]),
        lambda a: a[2:9, ::-2],
        lambda a: a[[3, 3, -1], 1:],
        lambda a: a[:, DENSE[0] != 0],
        lambda a: a[np.ix_([1, 5], [8, 0, 2])],
        lambda a: [a[row, column] for row in (0, -1) for column in range(9)],
        lambda a: np.ravel(dense(a[np.arange(9), np.arange(9)[::-1]])),
    ],
)
def test_it_does_what_a_scipy_array_does(a, work):
    assert_close(dense(work(a)), dense(work(A)))


@pytest.mark.parametrize(
    "work",
    [
        lambda a: a + 1,
        lambda a: a**0,
        lambda a: a / 0,
        lambda a: a / a,
        lambda a: a.maximum(1),
        lambda a: a.minimum(np.nan),
        lambda a: a >= 0,
        lambda a: a < 1,
    ],
)
def test_what_would_fill_the_empty_cells_is_refused(a, work):
    with pytest.raises(NotImplementedError, match="every empty cell"):
        work(a)


def test_bad_axes_and_indices_are_refused(a):
    with pytest.raises(ValueError, match="axis"):
        a.sum(2)
    with pytest.raises(IndexError, match="column 9"):
        a[0, 9]
    with pytest.raises(ValueError, match="13 x 9 and 9 x 13"):
        a * a.T


def test_entries_are_filtered_and_replaced(a):
    assert_close(a.masked(a > 0.3).toarray(), DENSE * (DENSE > 0.3))
    assert_close(a.masked(B, complement=True).toarray(), DENSE * (B.toarray() == 0))
    assert_close(a.tril(1).triu(-2).to_scipy(), sp.triu(sp.tril(A, 1), -2))
    assert_close(abs(a).largest_in_rows(1).sum(1), abs(DENSE).max(1))
    assert_close(a.with_values(np.exp(a.data)).toarray(), np.exp(DENSE) * (DENSE != 0))
    assert (a - a).without_zeros().nnz == 0


def test_structured_matrices_are_built(a, device):
    assert_close(a.kron(B[:2]).to_scipy(), sp.kron(A, B[:2]))
    banded = Matrix.banded([-1.0, np.arange(3.0)], [-1, 1], (3, 4), device)
    assert_close(
        banded.to_scipy(), sp.diags_array([[-1.0] * 2, [0, 1, 2.0]], offsets=[-1, 1], shape=(3, 4))
    )


@pytest.mark.parametrize("is_prepared", [False, True])
def test_dense_operands_of_any_form_are_multiplied(a, is_prepared):
    a = pickle.loads(pickle.dumps(a.prepared())) if is_prepared else a
    assert (a._stored.prepared is not None) == is_prepared
    block = np.random.default_rng(0).random((9, 6))
    frozen = block.copy()
    frozen.flags.writeable = False
    for x in (
        frozen,
        block[:, 0],
        block[:, :1],
        block[:, :0],
        block[::-1, ::2],
        block.astype("f"),
        block > 0.5,
    ):
        assert_close(a @ x, DENSE @ x)
        assert_close(x.T @ a.T, x.T @ DENSE.T)
        assert_close(a.T @ (a @ x), DENSE.T @ DENSE @ x)
    assert_close(a.astype("f") @ block, DENSE @ block, 1e-6)
    assert_close(a @ sp.coo_array(block[:, 0]), DENSE @ block[:, 0])
    with pytest.raises(ValueError, match="13 x 9 and 8 x 1"):
        a @ np.ones(8)


def test_it_serves_as_a_linear_operator(a):
    b = np.arange(13.0)
    x = scipy.sparse.linalg.lsqr(a.prepared(), b, atol=1e-14, btol=1e-14)[0]
    assert_close(x, np.linalg.lstsq(DENSE, b, rcond=None)[0])
    assert_close(scipy.sparse.linalg.svds(a, 2)[1], np.linalg.svd(DENSE)[1][1::-1])


@pytest.mark.parametrize("complement", [False, True])
def test_products_take_masks_and_semirings(a, complement, device):
    mask = random_rows(13, 13, seed=3)
    wanted = (mask.toarray() != 0) != complement
    options = {"semiring": "min_plus", "mask": mask, "complement": complement, "device": device}
    left, right = (np.where(each != 0, each, np.inf) for each in (DENSE, B.toarray()))
    least = np.where(wanted, (left[:, None] + right).min(axis=2), np.inf)
    found = sparring.spgemm(A, B.T, **options)
    assert found.nnz == np.isfinite(least).sum()
    assert_close(found, np.where(np.isfinite(least), least, 0))
    assert_close(sparring.spgemm(a, B.T, **options).to_scipy(), found)
    assert_close(sparring.spmm(a, right.T, **options), least)
    with pytest.raises(ValueError, match="needs a mask"):
        sparring.spgemm(a, B.T, complement=True)
