"""Takes lists of texts from any library."""

import sys
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from sparring._arguments import Array
from sparring._native import TextList


def as_objects(title: str, texts: Iterable[object]) -> Array:
    """A list, a Series or an array of texts, as a NumPy array of Python's objects."""
    if isinstance(texts, str | bytes) or len(getattr(texts, "shape", (0,))) != 1:
        raise TypeError(f"{title} must be one list of texts, not a {type(texts).__name__}")
    if isinstance(texts, Mapping):
        raise TypeError(f"{title} is a mapping, so pass its .values() or its .keys()")
    # Arrow's dictionary arrays and NumPy's masked ones lose their missing values on the quick way.
    if hasattr(getattr(texts, "type", None), "index_type"):
        texts = texts.cast(texts.type.value_type)  # type: ignore[attr-defined]
    if hasattr(texts, "__array__") and not isinstance(texts, np.ma.MaskedArray):
        return np.array(np.asarray(texts), object)
    return np.fromiter(texts, object)


def as_list(title: str, texts: Iterable[object]) -> list[object]:
    """The same as a list, which needs no copy if it is one."""
    return texts if isinstance(texts, list) else as_objects(title, texts).tolist()


def text_list(
    title: str, objects: list[object], spell: Callable[[object], str] | None = None
) -> TextList:
    """A copy for the extension, in which a missing value is an empty text.

    Any other item that is no string is refused, unless `spell` gives its text.
    """
    markers = (None, np.ma.masked, getattr(sys.modules.get("pandas"), "NA", None))

    def other(row: int) -> str:
        item: Array = objects[row]
        # Every kind of NaN and NaT differs from itself.
        if any(item is marker for marker in markers) or (np.ndim(item) == 0 and item != item):  # noqa: PLR0124
            return ""
        if spell:
            return spell(item)
        raise TypeError(f"row {row} of {title} (counted from 0) is {item!r:.60}, not a string")

    return TextList(title, objects, other)


def cell_list(title: str, cells: Array) -> TextList:
    """The same for a column of a table, in which numbers and dates stand as they would in a file."""

    def spell(item: object) -> str:
        return np.format_float_positional(item, trim="-") if isinstance(item, float) else str(item)

    return text_list(title, cells.tolist(), spell)
