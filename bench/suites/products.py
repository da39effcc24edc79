"""gemv, the wrapped cuSPARSE calls and masked products: sparring's, and the peers'."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np

from bench.harness.runner import Measurement, WorkerName, job
from bench.harness.store import Input, Store, read_array
from bench.inputs import products, workloads
from bench.suites import checks

Form = Literal["safe", "prepared", "raw"]
"""The raw form is the quickest of cuSPARSE's algorithms."""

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


def product(name: str, form: Form, a: Input, b: Input, reference: Input) -> Measurement:
    operation = name.partition("-")[0]
    fields = {"job": operation, "a": a, "b": b, "sample": reference, "form": form}
    check = matches(reference, sparse=operation == "spgemm")
    return job(f"{form}-{name}", "sparring", fields, check, is_peer=form == "raw")


def spmm(workload: str, cols: int, form: Form) -> Measurement:
    """With one column, SpMV. Prepared, that also gives `prepare_ms` and `bytes_share`."""
    a, b = Input(workloads.matrix, workload), Input(products.dense_factor, workload, cols)
    name = f"spmv-{workload}" if cols == 1 else f"spmm-{workload}-{cols}"
    return product(name, form, a, b, Input(products.spmm_result, workload, cols))


def spgemm(workload: str, rows: int, form: Form) -> Measurement:
    a, b = Input(products.leading_rows, workload, rows), Input(workloads.matrix, workload)
    return product(f"spgemm-{workload}", form, a, b, Input(products.spgemm_result, workload, rows))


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


def require_small_errors(_: Store, answers: Path) -> None:
    checks.require(read_array(answers, "errors") <= 1e-5, "a result is wrong")


def beside_scipy(workload: str, columns: int, transposed: bool, prepared: bool) -> Measurement:
    """`Matrix @ x` on one thread, for a vector if there are 0 columns. Gives `ms` and `peer_ms`."""
    fields = {"corpus": Input(workloads.matrix, workload), "columns": columns}
    fields |= {"job": "multiply", "transposed": transposed, "prepared": prepared}
    name = (
        f"python-multiply-{workload}-{columns}{'-transposed' * transposed}{'-prepared' * prepared}"
    )
    return job(name, "sparring in Python", fields, require_small_errors)


def beside_cupy(workload: str) -> Measurement:
    """`Matrix @ x` for a vector of CuPy. Gives `ms` and `peer_ms`."""
    fields = {"job": "multiply_cupy", "corpus": Input(workloads.matrix, workload)}
    return job(
        f"python-multiply-cupy-{workload}", "sparring in Python", fields, require_small_errors
    )


def graph_algorithm(algorithm: str, workload: str, device: str | None) -> Measurement:
    """A call from Python, on the CPU or on the run's device. Gives `ms`, and the peers' `peer_ms`."""
    fields = {"job": "graph_algorithm", "algorithm": algorithm, "on_cpu": device == "cpu"}
    inputs = {"corpus": Input(workloads.matrix, workload)}
    name = f"{algorithm}-{workload}-{device or 'device'}"
    return job(name, "sparring in Python", fields | inputs, require_small_errors)
