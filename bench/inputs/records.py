"""Tables of records whose true links are known: public ones, thinned versions of those, and invented people."""

import csv
import gzip
import io
import json

import numpy as np

from bench.harness.store import Array, Contents, Store
from bench.inputs import corpora

FOLDER = "records"
Row = dict[str, str]
HEADER = ("id", "name", "street", "town", "born", "phone")
STREET_KINDS = ("road", "lane", "street", "close", "way", "avenue")
TYPOS, BLANKS = 0.2, 0.05
"""The chance of each cell of a copy."""


def as_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(
        text, [name for name in rows[0] if name != "cluster"], extrasaction="ignore"
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def read(store: Store, name: str) -> list[Row]:
    assert store.real_data
    with gzip.open(
        store.real_data / FOLDER / f"{name}.csv.gz", "rt", encoding="utf-8", newline=""
    ) as file:
        return list(csv.DictReader(file))


def two_tables(store: Store, name: str, variant: str, seed: int) -> Contents:
    """`thinned` drops each matched row with chance 1/2. `apart` drops one row of each match."""
    a, b, matches = (read(store, f"{name}/{each}") for each in ("a", "b", "matches"))
    pairs, rng = [(each["a_id"], each["b_id"]) for each in matches], np.random.default_rng(seed)

    def halved(rows: list[Row], side: int) -> list[Row]:
        matched = {pair[side] for pair in pairs}
        draws = zip(rows, rng.random(len(rows)), strict=True)
        return [row for row, draw in draws if row["id"] not in matched or draw >= 0.5]

    if variant != "whole":
        a = halved(a, 0)
    left = {row["id"] for row in a}
    partners = {other for one, other in pairs if one in left}
    if variant != "whole":
        b = (
            halved(b, 1)
            if variant == "thinned"
            else [row for row in b if row["id"] not in partners]
        )
    right = {row["id"] for row in b}
    true = [pair for pair in pairs if pair[0] in left and pair[1] in right]
    return {"a.csv": as_csv(a), "b.csv": as_csv(b), "true.json": json.dumps(true).encode()}


def one_table(store: Store, name: str, variant: str, seed: int) -> Contents:
    """`thinned` shrinks nine clusters in ten to one row."""
    rows = read(store, f"{name}/records")
    first_rows: dict[str, Row] = {}
    for row in rows:
        first_rows.setdefault(row["cluster"], row)
    if variant == "thinned":
        stays = dict(
            zip(first_rows, np.random.default_rng(seed).random(len(first_rows)) >= 0.9, strict=True)
        )
        rows = [row for row in rows if stays[row["cluster"]] or first_rows[row["cluster"]] is row]
    return {
        "a.csv": as_csv(rows),
        "true.json": json.dumps([row["cluster"] for row in rows]).encode(),
    }


def people(store: Store, count: int) -> Contents:
    """Two tables of so many invented people each. Half of the second are misspelt copies from the first."""
    count, rng = count // store.shrink, np.random.default_rng(0)
    words = rng.permutation(corpora.words(store.real_matrices)).astype(object)
    total = count + count // 2

    def word(first: int, kinds: int) -> Array:
        weights = np.cumsum(1 / (np.arange(kinds) + 20.0))
        return words[
            (first + np.searchsorted(weights, rng.random(total) * weights[-1])) % len(words)
        ]

    def number(low: int, high: int) -> Array:
        return rng.integers(low, high, total).astype(str).astype(object)

    columns = [
        np.arange(total).astype(str).astype(object),
        word(0, 3000) + " " + word(3000, 40_000),
        number(1, 300)
        + " "
        + word(43_000, 15_000)
        + " "
        + rng.choice(STREET_KINDS, total).astype(object),
        word(58_000, 2000),
        (np.datetime64("1940-01-01") + rng.integers(25_000, size=total)).astype(str).astype(object),
        "0" + number(10**8, 10**9),
    ]
    others = [column[-count:].copy() for column in columns]
    for column in others[1:]:
        for row in np.flatnonzero(rng.random(count) < TYPOS):
            cell, (place, source) = column[row], rng.integers(len(column[row]), size=2)
            column[row] = cell[:place] + cell[source] + cell[place + 1 :]
        column[rng.random(count) < BLANKS] = ""

    def table(cells: list[Array]) -> bytes:
        return "".join(",".join(row) + "\n" for row in [HEADER, *zip(*cells, strict=True)]).encode()

    true = [(each, each) for each in columns[0][total - count : count]]
    return {
        "a.csv": table([column[:count] for column in columns]),
        "b.csv": table(others),
        "true.json": json.dumps(true).encode(),
    }
