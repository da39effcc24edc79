"""Search and all distances: sparring's, and the peers'."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from bench.harness.runner import Measurement, WorkerName, job
from bench.harness.store import Array, Input, Store, read_array
from bench.inputs import workloads
from bench.inputs.distances import MINKOWSKI_P, distances
from bench.suites import checks

K = 10


@dataclass(frozen=True)
class Case:
    """Queries against a corpus, under one metric."""

    workload: str
    metric: str
    queries: int = workloads.QUERIES
    k: int = K
    precision: str = "f32"

    def name(self, prefix: str) -> str:
        """The prefix, the workload, the metric, and whatever else is not as usual."""
        parts = [prefix, self.workload, self.metric]
        parts += [f"queries{self.queries}"] * (self.queries != workloads.QUERIES)
        parts += [f"k{self.k}"] * (self.k != K)
        parts += [self.precision] * (self.precision != "f32")
        return "-".join(parts)

    @property
    def operands(self) -> dict[str, Input]:
        return {
            "corpus": Input(workloads.matrix, self.workload),
            "queries": workloads.query_input(self.workload, self.queries),
        }

    @property
    def fields(self) -> dict[str, object]:
        return {**self.operands, "metric": self.metric, "p": MINKOWSKI_P}

    @property
    def reference(self) -> Input:
        return Input(distances, self.workload, self.queries, self.metric)

    def expected(self, store: Store) -> tuple[Array, Array, Array]:
        """The sampled queries, their exact distances, and the error allowed in each."""
        rows = store.array(self.reference, "rows")
        exact = store.array(self.reference, "distances")
        allowed = checks.RELATIVE[self.precision] * abs(exact)
        if self.metric == "inner_product":
            allowed += checks.ABSOLUTE[self.precision] * store.array(self.reference, "norms")
        elif self.metric in checks.MAY_ERR_ABSOLUTELY:
            allowed += checks.ABSOLUTE[self.precision]
        return rows, exact.reshape(len(rows), -1), allowed.reshape(len(rows), -1)

    def check_neighbors(self, store: Store, ids: Array, got: Array) -> None:
        rows, exact, allowed = self.expected(store)
        count = store.array(self.operands["queries"], "shape")[0]
        checks.require(len(ids) == count * self.k, f"{len(ids)} neighbors for {count} queries")
        ids, got = ids.astype(np.int64).reshape(count, self.k), got.reshape(count, self.k)
        if self.metric == "inner_product":
            got, exact = -got, -exact
        else:
            checks.require(got >= 0, "a distance is negative or NaN")
        checks.require_ranked(ids, got, exact.shape[1])
        checks.require_neighbors(ids[rows], got[rows], exact, allowed)

    def check_answers(self, store: Store, answers: Path) -> None:
        self.check_neighbors(store, read_array(answers, "ids"), read_array(answers, "distances"))

    def check_graph(self, store: Store, graph: sp.csr_matrix, radius: float | None) -> None:
        """The graph must hold each row's `k` nearest, or else all within the radius."""
        rows, exact, allowed = self.expected(store)
        if radius is None:
            checks.require(np.diff(graph.indptr) == self.k, f"a list does not have {self.k} rows")
        else:
            checks.require(graph.data <= np.float32(radius), "a neighbor is outside the radius")
        for found, truth, slack in zip(graph[rows], exact, allowed, strict=True):
            checks.require_close(found.data, truth[found.indices], slack[found.indices])
            passed_over = truth + slack < (found.data.max() if radius is None else radius)
            passed_over[found.indices] = False
            checks.require(~passed_over, f"{passed_over.sum()} nearer rows were passed over")


def search(
    case: Case,
    worker: WorkerName = "sparring",
    by_formula: bool = False,
    only_with_build: bool = False,
) -> Measurement:
    """Gives `ms`, `build_ms`, `with_build_ms`, `corpus_mb`, `index_mb` and `added_mb`.

    `by_formula` puts the worker's own manhattan in place of the built-in metric.
    `only_with_build` saves the time of all figures but `with_build_ms`.
    """
    fields = {"job": "search", **case.fields, "k": case.k, "precision": case.precision}
    prefix = "search" if worker == "sparring" else "cpu-search"
    fields["only_with_build"] = only_with_build
    if only_with_build:
        prefix = f"whole-{prefix}"
    if by_formula:
        prefix, fields["metric"] = f"formula-{prefix}", f"own_{case.metric}"
    return job(case.name(prefix), worker, fields, case.check_answers, (case.reference,))


def python_search(case: Case, workers: int | None = None) -> Measurement:
    """The same search through the Python package, which must be installed, or on Dask's `workers`."""
    fields = {"job": "search", **case.operands, "metric": case.metric, "k": case.k}
    if workers:
        fields |= {"job": "sharded", "workers": workers}
    name = case.name(f"dask{workers}" if workers else "python-search")
    return job(name, "sparring in Python", fields, case.check_answers, (case.reference,))


def all_distances(case: Case) -> Measurement:
    def check(store: Store, answers: Path) -> None:
        _, exact, allowed = case.expected(store)
        checks.require_close(read_array(answers, "distances"), exact, allowed)

    fields = {"job": "distances", **case.fields, "sample": case.reference}
    return job(case.name("distances"), "sparring", fields, check)


def raft_search(case: Case) -> Measurement:
    fields = {"job": "raft_search", **case.fields, "k": case.k}
    return job(case.name("raft-search"), "GPU peers", fields)


def raft_distances(case: Case) -> Measurement:
    return job(case.name("raft-distances"), "GPU peers", {"job": "raft_distances", **case.fields})


def peer_search(peer: str, worker: WorkerName, case: Case) -> Measurement:
    """A peer that has just one metric."""
    return job(case.name(peer), worker, {"job": peer, **case.operands, "k": case.k})


def scikit_learn(case: Case, dense: bool = False) -> Measurement:
    fields = {"job": "scikit_learn", **case.operands, "k": case.k}
    name = case.name("scikit_learn-dense" if dense else "scikit_learn")
    return job(name, "CPU peers", fields | {"metric": case.metric, "dense": dense})
