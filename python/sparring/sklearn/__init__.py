"""scikit-learn's estimators, on sparring's search, SVD and k-means. They need `sparring[sklearn]`.

They take scikit-learn's parameters, and `device`, which is "auto", "cpu", "cuda" or "cuda:N".

- `metric` is the name of any of sparring's distances. The default, "minkowski" with `p=2`, is
  euclidean. `metric_params` may hold only `p`. `DBSCAN`, the classifier and the regressor leave
  "precomputed" or a callable to scikit-learn, on the CPU.
- `n_jobs` limits the threads. The default is all cores.
- Hints on the method, such as `algorithm`, `leaf_size`, `svd_solver` and `n_iter`, are not needed.
  Search is always exact, and an SVD always runs until it has converged.
- Without a `random_state`, each fit gives the same result.
- `progress` shows a progress bar.

The three that give graphs take SciPy or NumPy input. The others also take the arrays of CuPy and
PyTorch, and a `sparring.Matrix`. Those stay on their GPU, and results go to their library.
"""

from sparring.sklearn._clusters import DBSCAN, KMeans
from sparring.sklearn._decompositions import PCA, TruncatedSVD
from sparring.sklearn._neighbors import (
    KNeighborsTransformer,
    NearestNeighbors,
    RadiusNeighborsTransformer,
)
from sparring.sklearn._votes import KNeighborsClassifier, KNeighborsRegressor

__all__ = [
    "DBSCAN",
    "PCA",
    "KMeans",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestNeighbors",
    "RadiusNeighborsTransformer",
    "TruncatedSVD",
]

# Pickles name a class by its module, and must outlive the private ones.
for _name in __all__:
    globals()[_name].__module__ = __name__
