"""gemv, the wrapped cuSPARSE calls and masked products: sparring's, and the peers'."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.harness.runner import Measurement, WorkerName, job
from bench.harness.store import Input, Store, read_array
from bench.inputs import products, workloads
from bench.suites import checks

UNTOUCHED = -7.0
"""What every cell of a masked product's output holds beforehand."""


def matches(reference: Input, sparse: bool) -> Callable[[Store, Path], None]:
    def check(store: Store, answers: Path) -> None:
        if sparse:
            got, exact = read_array(answers, "indices"), store.array(reference, "indices")
            checks.require(np.array_equal(got, exact), "the result's pattern is wrong")
        exact, magnitudes = store.array(reference, "values"), store.array(reference, "magnitudes")
        checks.require_product(read_array(answers, "values"), exact, magnitudes)

    return check


def gemv_operands(workload: str, share: float) -> dict[str, Input]:
    return {
        "matrix": Input(workloads.matrix, workload),
        "x": Input(products.sparse_vector, workload, share),
    }


def gemv(
    workload: str, share: float, format: str = "csc", worker: WorkerName = "sparring"
) -> Measurement:
    fields = {"job": "gemv", **gemv_operands(workload, share), "format": format}
    reference = Input(products.gemv_result, workload, share)
    check = matches(reference, sparse=True)
    prefix = "gemv" if worker == "sparring" else "cpu-gemv"
    return job(f"{prefix}-{format}-{workload}-{share}", worker, fields, check, (reference,))


def spgemm_as_gemv(workload: str, share: float) -> Measurement:
    fields = {"job": "spgemm_as_gemv", **gemv_operands(workload, share)}
    return job(f"cupy-spgemm-{workload}-{share}", "GPU peers", fields)


def cupy_spmv(workload: str) -> Measurement:
    fields = {"job": "spmv", "matrix": Input(workloads.matrix, workload)}
    return job(f"cupy-spmv-{workload}", "GPU peers", fields)


def safe_and_raw(
    name: str, a: Input, b: Input, reference: Input
) -> tuple[Measurement, Measurement]:
    """The same product through the safe interface, and through raw cuSPARSE calls."""
    operation = name.partition("-")[0]
    fields = {"job": operation, "a": a, "b": b, "sample": reference}
    check = matches(reference, sparse=operation == "spgemm")
    safe = job(name, "sparring", fields | {"raw": False}, check)
    raw = job(f"raw-{name}", "sparring", fields | {"raw": True}, check, is_peer=True)
    return safe, raw


def spmm(workload: str, cols: int) -> tuple[Measurement, Measurement]:
    """With one column, SpMV."""
    a, b = Input(workloads.matrix, workload), Input(products.dense_factor, workload, cols)
    name = f"spmv-{workload}" if cols == 1 else f"spmm-{workload}-{cols}"
    return safe_and_raw(name, a, b, Input(products.spmm_result, workload, cols))


def spgemm(workload: str, rows: int) -> tuple[Measurement, Measurement]:
    a, b = Input(products.leading_rows, workload, rows), Input(workloads.matrix, workload)
    return safe_and_raw(f"spgemm-{workload}", a, b, Input(products.spgemm_result, workload, rows))


def masked(kind: str, share: float, batched: bool = False) -> Measurement:
    reference = Input(products.masked_result, kind)

    def check(store: Store, answers: Path) -> None:
        kept = store.array(reference, "draws") < share * products.DRAW_RANGE
        exact = np.where(kept, store.array(reference, "values"), UNTOUCHED)
        magnitudes = kept * store.array(reference, "magnitudes")
        checks.require_product(read_array(answers, "values"), exact, magnitudes)

    fields = {
        "job": "masked",
        "operands": Input(products.masked_operands, kind),
        "keep_below": share * products.DRAW_RANGE,
        "untouched": UNTOUCHED,
        "batched": batched,
        "sample": reference,
    }
    return job(f"masked-{kind}-{share}{'-batched' * batched}", "sparring", fields, check)


def masked_spmm(kind: str, share: float | None) -> Measurement:
    """With no share, SpMM alone."""
    fields = {
        "job": "masked_spmm",
        "operands": Input(products.masked_operands, kind),
        "keep_below": share and share * products.DRAW_RANGE,
    }
    return job(f"torch-spmm-{kind}-{share or 'unmasked'}", "GPU peers", fields)


def beside_scipy(workload: str, columns: int, transposed: bool = False) -> Measurement:
    """`Matrix @ x` on one thread, for a vector if there are 0 columns. Gives `ms` and `peer_ms`."""

    def check(_: Store, answers: Path) -> None:
        checks.require(read_array(answers, "errors") <= 1e-5, "a sum is wrong")

    fields = {"corpus": Input(workloads.matrix, workload), "columns": columns}
    name = f"python-multiply-{workload}-{columns}{'-transposed' * transposed}"
    return job(
        name, "sparring in Python", {"job": "multiply", "transposed": transposed, **fields}, check
    )
