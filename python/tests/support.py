import numpy as np
import scipy.sparse as sp


def random_rows(rows: int, columns: int, seed: int = 0, density: float = 0.3) -> sp.csr_array:
    """Positive float64 values, of which no two distances tie."""
    rng = np.random.default_rng(seed)
    return sp.csr_array(rng.random((rows, columns)) * (rng.random((rows, columns)) < density))


def assert_close(got: object, expected: object, tolerance: float = 1e-9) -> None:
    got, expected = (each.toarray() if sp.issparse(each) else each for each in (got, expected))
    assert np.shape(got) == np.shape(expected)
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance)
