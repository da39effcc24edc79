"""The types of arguments, and checks of the small ones."""

import operator
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from sparring import _native

Array: TypeAlias = Any
"""A dense or sparse array of NumPy, SciPy, CuPy or PyTorch. Those share no base class."""
Path: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[int], object]
"""Takes the number of rows that are done."""
Shape: TypeAlias = tuple[int, int]
Norm: TypeAlias = Literal["l1", "l2", "max"]
Semiring: TypeAlias = Literal["plus_times", "min_plus", "max_min", "or_and"]

MAX_SIZE = 2**31 - 1
"""The most rows, columns or entries of one matrix in the extension."""


def count(name: str, value: SupportsIndex, least: int = 0) -> int:
    """Checks an integer argument."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number < 2**63:
        raise ValueError(f"{name} must be at least {least} and below 2**63, not {number}")
    return number


def optional_count(name: str, value: SupportsIndex | None, least: int = 0) -> int | None:
    return None if value is None else count(name, value, least)


def check_exact(name: str, integers: Array, reals: Array) -> None:
    """Refuses a cast that has rounded an integer. Both arrays are NumPy's."""
    is_large = abs(reals) >= 2 ** (np.finfo(reals.dtype).nmant + 1)
    for integer, real in zip(integers[is_large].tolist(), reals[is_large].tolist(), strict=True):
        if isinstance(integer, int) and integer != real:
            raise ValueError(
                f"{reals.dtype} cannot hold the integer {integer} of {name} exactly; "
                f"if it may be rounded, convert the array to {reals.dtype}"
            )


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    """Limits the threads of this thread's calls. As in joblib, -1 is all, and -2 all but one."""
    outer = _native.limit_threads(threads)
    try:
        yield
    finally:
        _native.limit_threads(outer)


def progress_bar(rows: int, is_wanted: bool) -> AbstractContextManager[Progress | None]:
    return _bar(rows) if is_wanted else nullcontext()


@contextmanager
def _bar(rows: int) -> Iterator[Progress]:
    from tqdm.auto import tqdm

    with tqdm(total=rows, unit=" rows") as bar:
        yield lambda done: bar.update(done - bar.n)


def value_type(is_double: bool) -> str:
    return "float64" if is_double else "float32"


def wants_double(dtype: DTypeLike | None, default: bool) -> bool:
    """Reads a `dtype` argument."""
    if dtype is None:
        return default
    name = np.dtype(dtype).name
    if name not in ("float32", "float64"):
        raise ValueError(f"dtype must be float32 or float64, not {name}")
    return name == "float64"
