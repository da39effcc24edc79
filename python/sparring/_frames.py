"""Turns data frames and other array-likes on the host into arrays of NumPy or SciPy.

The frames are those of pandas, Polars and Arrow, none of which is imported here.
"""

import json
import sys
import zipfile
from decimal import Decimal
from numbers import Real
from typing import TypeAlias

import numpy as np
import scipy.sparse

from sparring._arguments import Array, Path, check_exact

Labels: TypeAlias = tuple[str, ...]
"""The names of a frame's columns or rows, as text."""

_MEMBER = "labels.json"
"""Where the archive of a saved index holds them."""


def column_labels(given: Array) -> Labels | None:
    """None unless it is a frame."""
    if _is(given, "pandas", "DataFrame") or _is(given, "polars", "DataFrame"):
        return tuple(map(str, given.columns))
    is_arrow = _is(given, "pyarrow", "Table") or _is(given, "pyarrow", "RecordBatch")
    return tuple(given.column_names) if is_arrow else None


def row_labels(given: Array) -> Labels | None:
    """None unless it is a frame or a series of pandas."""
    has_index = _is(given, "pandas", "DataFrame") or _is(given, "pandas", "Series")
    return tuple(map(str, given.index)) if has_index else None


def order_of(name: str, labels: Labels | None, known: Labels | None) -> list[int] | None:
    """The positions of the known labels and then of any others, or None if nothing has to move.

    The numbers that pandas gives by default are mere positions beside any other labels.
    """
    if labels is None or known is None or labels[: len(known)] == known:
        return None
    positions = {label: position for position, label in enumerate(labels)}
    if missing := [label for label in known if label not in positions]:
        if any(each == tuple(map(str, range(len(each)))) for each in (labels, known)):
            return None
        raise ValueError(f"{name} must have the label {missing[0]!r}, as the other frame does")
    if len(positions) < len(labels) or len(set(known)) < len(known):
        raise ValueError(f"{name} cannot be put in the other frame's order, as labels repeat")
    return [*(positions.pop(label) for label in known), *positions.values()]


def append_labels(path: Path, labels: Labels) -> None:
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_MEMBER), json.dumps(labels))


def saved_labels(path: Path) -> Labels | None:
    try:
        with zipfile.ZipFile(path) as archive:
            if _MEMBER not in archive.namelist():
                return None
            return tuple(map(str, json.loads(archive.read(_MEMBER))))
    except (zipfile.BadZipFile, EOFError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: the index is damaged: {error}") from None


def refuse_masked(name: str, given: object) -> None:
    """NumPy's conversions would reveal the values under a mask."""
    parts = given if isinstance(given, list | tuple) else (given,)
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise ValueError(f"{name} has masked values; say what they stand for, as with filled(0)")


def as_array(name: str, given: Array) -> Array:
    """A frame with a sparse column gives a sparse matrix. A missing value becomes NaN."""
    refuse_masked(name, given)
    labels = column_labels(given)
    if not labels:
        return _numbers(name, np.asarray(given))
    is_pandas = _is(given, "pandas", "DataFrame")
    if is_pandas and len(dtypes := set(given.dtypes)) == 1 and isinstance(dtypes.pop(), np.dtype):
        return _numbers(name, np.asarray(given))

    series = (
        [each.array for _, each in given.items()] if is_pandas else map(given.__getitem__, labels)
    )
    columns = [_column(name, *each) for each in zip(labels, series, strict=True)]
    if all(rows is None for rows, _ in columns):
        return np.array([values for _, values in columns]).T
    height = given.shape[0]
    offsets = np.cumsum([0, *(len(values) for _, values in columns)])
    indices = np.concatenate([np.arange(height) if rows is None else rows for rows, _ in columns])
    values = np.concatenate([values for _, values in columns])
    values = values.astype(np.float32) if values.dtype == np.float16 else values
    matrix = scipy.sparse.csc_array((values, indices, offsets), (height, len(columns)))
    matrix.eliminate_zeros()
    return matrix


def _is(given: object, module: str, kind: str) -> bool:
    return isinstance(given, getattr(sys.modules.get(module), kind, ()))


def _column(name: str, label: str, column: Array) -> tuple[Array | None, Array]:
    """The rows that it stores, unless it is dense, and their values."""
    rows = None
    if getattr(column, "sp_index", None) is not None and column.sp_index.npoints < len(column):
        if _is_missing(fill := column.fill_value) or np.isnan(fill):
            raise ValueError(
                f"the sparse column {label!r} of {name} must be filled with 0, not with {fill}; "
                "if that stands for 0, pass frame.sparse.to_coo()"
            )
        if fill == 0:
            rows, column = column.sp_index.to_int_index().indices, column.sp_values
    values = _numbers(name, np.asarray(column))
    if values.dtype.kind not in "biufc":
        raise TypeError(f"column {label!r} of {name} must hold numbers, not {values.dtype}")
    if values.dtype.kind in "iu":
        # Beside a column of reals, it will no longer be known for integers.
        check_exact(name, values, values.astype(float))
    return rows, values


def _numbers(name: str, array: Array) -> Array:
    """An array of objects that are all real or missing gets a numeric dtype."""
    if array.dtype != object or array.ndim == 0:
        return array
    items = [np.nan if _is_missing(item) else item for item in array.flat]
    if not all(isinstance(item, Real | Decimal | np.bool_) for item in items):
        return array
    numbers = np.array(items).reshape(array.shape)
    if numbers.dtype.kind in "fO":
        numbers = numbers.astype(float)
        check_exact(name, array, numbers)
    return numbers


def _is_missing(item: object) -> bool:
    return item is None or item is getattr(sys.modules.get("pandas"), "NA", None)
