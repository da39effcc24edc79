"""Matching lists of names."""

from collections.abc import Iterable

import numpy as np

from sparring import _native
from sparring._arguments import Array, optional_count
from sparring._texts import as_objects, text_list

MATCH = np.dtype([("left", np.uint32), ("right", np.uint32), ("similarity", np.float32)])


def match(
    left: Iterable[str | None],
    right: Iterable[str | None] | None = None,
    *,
    min_similarity: float = 0.8,
    k: int | None = None,
    groups: bool = False,
    device: str = "auto",
) -> dict[str, Array]:
    """Finds the similar names of two lists, or the duplicates of one, as `sparring match` does.

    Similarity is the cosine of TF-IDF character trigrams, after folding case, accents, width and
    punctuation. Neither spacing nor the order of words matters. A missing value, or a name of only
    punctuation, matches nothing.

    Args:
        left: Names, in a list, a NumPy or Arrow array, or a Series of pandas or Polars.
        right: The names to look among. Without them, each pair within `left` is listed once.
        min_similarity: The least similarity of a match, from 0 to 1.
        k: Keeps only the best `k` matches of each left name.
        groups: Gives each row of `left` the lowest row that a chain of matches connects it to.
        device: Where to search, as for `Matrix`. Under "auto", short lists stay on the CPU.

    Returns:
        The columns `left_row`, `left`, `right_row`, `right` and `similarity`, by left row and best
        first; with `groups`, the columns `row`, `name` and `group`. `pandas.DataFrame` takes them.
        Rows are positions from 0, whatever the index of a Series.
    """
    options = (float(min_similarity), optional_count("k", k, 1), str(device))
    lefts = as_objects("left", left)
    if groups:
        if right is not None:
            raise ValueError("groups are found within one list, so leave right out")
        lowest = np.array(
            _native.group_names(text_list("left", lefts.tolist()), *options), np.int64
        )
        return {"row": np.arange(len(lefts)), "name": lefts, "group": lowest}

    rights = lefts if right is None else as_objects("right", right)
    others = None if right is None else text_list("right", rights.tolist())
    matches = _native.Matches(text_list("left", lefts.tolist()), others, *options)
    found = np.frombuffer(b"".join(iter(matches.take, b"")), MATCH)
    return {
        "left_row": found["left"].astype(np.int64),
        "left": lefts[found["left"]],
        "right_row": found["right"].astype(np.int64),
        "right": rights[found["right"]],
        "similarity": found["similarity"].copy(),
    }
