"""Linking records of several columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from sparring import _native
from sparring._arguments import Array
from sparring._frames import column_labels
from sparring._names import MATCH
from sparring._texts import as_objects, cell_list


class Links(dict[str, Array]):
    """The columns that `link` gives, which `pandas.DataFrame` takes, and how it decided."""

    weights: dict[str, float]
    """Each column that was compared, with its share of the weight."""
    cut: float
    """The least margin of a link over its rivals; for one table, or if given, the least similarity."""


@dataclass(frozen=True)
class _Settings:
    columns: list[tuple[str, str]] | None
    id: str | None
    many: bool
    min_similarity: float | None
    device: str


def link(
    left: Array,
    right: Array | None = None,
    *,
    columns: Iterable[str] | Mapping[str, str] | None = None,
    id: str | None = None,
    many: bool = False,
    min_similarity: float | None = None,
    device: str = "auto",
) -> Links:
    """Finds the records of two tables, or of one, that are the same thing, as `sparring link` does.

    It needs no labels and no threshold. A missing value is no evidence, for or against.

    Args:
        left: A data frame of pandas, Polars or Arrow, or a dict of columns.
        right: The table to look in. Without it, the rows of `left` are grouped.
        columns: The names of the columns to compare, or a dict from left names to right ones. The
            default is those that both tables have, in any letter case.
        id: A column that tells the rows of each table apart. It is copied out, and not compared.
        many: Lets several left rows share a right one.
        min_similarity: Links from this similarity on, in place of a cut that is chosen.
        device: Where to search, as for `Matrix`. Under "auto", small tables stay on the CPU.

    Returns:
        The columns `left_row`, `left_id`, `right_row`, `right_id` and `similarity`, by left row.
        For one table they are `row`, `id` and `group`, which is the lowest row of the same thing.
        Without `id` there are no columns of ids. Rows are positions from 0.
    """
    if isinstance(columns, str):
        columns = [columns]
    pairs = (
        None
        if columns is None
        else columns.items()
        if isinstance(columns, Mapping)
        else ((each, each) for each in columns)
    )
    settings = _Settings(
        None if pairs is None else [(str(one), str(other)) for one, other in pairs],
        None if id is None else str(id),
        bool(many),
        None if min_similarity is None else float(min_similarity),
        str(device),
    )
    given = {"left": left} if right is None else {"left": left, "right": right}
    tables = {title: _columns_of(title, table) for title, table in given.items()}
    texts = [
        (title, [(name, cell_list(f"column {name!r} of {title}", cells)) for name, cells in own])
        for title, own in tables.items()
    ]
    items, weights, cut = _native.link(texts, settings)

    found = Links()
    found.weights, found.cut = dict(weights), cut
    if right is None:
        groups = np.frombuffer(items, np.uint32).astype(np.int64)
        _add_rows(found, "", np.arange(len(groups)), tables["left"], settings.id)
        found["group"] = groups
        return found
    links = np.frombuffer(items, MATCH)
    for title, table in tables.items():
        _add_rows(found, f"{title}_", links[title].astype(np.int64), table, settings.id)
    found["similarity"] = links["similarity"].copy()
    return found


def _columns_of(title: str, table: Array) -> list[tuple[str, Array]]:
    if isinstance(table, Mapping):
        named = list(table.items())
    elif (labels := column_labels(table)) is None:
        raise TypeError(
            f"{title} must be a data frame or a dict of columns, not a {type(table).__name__}"
        )
    elif hasattr(table, "iloc"):
        named = list(table.items())
    else:
        named = list(
            zip(
                labels,
                table.get_columns() if hasattr(table, "get_columns") else table.columns,
                strict=True,
            )
        )
    return [
        (str(name).strip(), as_objects(f"column {name!r} of {title}", cells))
        for name, cells in named
    ]


def _add_rows(
    found: Links, prefix: str, rows: Array, table: list[tuple[str, Array]], id: str | None
) -> None:
    found[f"{prefix}row"] = rows
    if id is not None:
        alike = [each for each in table if each[0].upper() == id.strip().upper()]
        found[f"{prefix}id"] = min(alike, key=lambda each: each[0] != id)[1][rows]
