"""Invented company names, as many as wanted, and their trigrams.

A name is two or three real words at Zipf frequencies, often with a trade and a legal form. A tenth
of the names are copies of others with one wrong letter.
"""

import numpy as np
import scipy.sparse as sp

from bench.harness.store import Array

TRADES = "holdings group services trading consulting systems partners logistics engineering"
TRADES += " properties foods media"
FORMS = "ltd limited inc llc gmbh corp co plc"
COPIES = 0.1
SYMBOLS = 27
"""The letters, after the mark that stands before and after a name."""


def firms(words: list[str], count: int, space: str = "") -> list[str]:
    """The names, with `space` after each word."""
    rng = np.random.default_rng(0)
    words = rng.permutation(words).tolist()
    weights = np.cumsum(1 / (np.arange(len(words)) + 200.0))

    def part(choices: list[str], picks: Array, share: float) -> Array:
        spaced = [choice + space for choice in choices]
        return np.array([*spaced, ""], object)[np.where(rng.random(count) < share, picks, -1)]

    def word(share: float) -> Array:
        return part(words, np.searchsorted(weights, rng.random(count) * weights[-1]), share)

    def one_of(text: str, share: float) -> Array:
        return part(text.split(), rng.integers(len(text.split()), size=count), share)

    names = (word(1) + word(1) + word(0.3) + one_of(TRADES, 0.5) + one_of(FORMS, 0.8)).tolist()
    edits = rng.integers([count, count, 1000, 26], size=(int(count * COPIES), 4))
    for to, source, place, letter in edits.tolist():
        name = names[source]
        place %= len(name)
        names[to] = name[:place] + chr(ord("a") + letter) + name[place + 1 :]
    return names


def trigram_counts(names: list[str]) -> sp.csr_matrix:
    """A name of n small letters has n trigrams, as it has a mark at each end."""
    mark = chr(ord("a") - 1)
    text = np.frombuffer(f"{mark}{mark.join(names)}{mark}".encode(), np.uint8) - ord(mark)
    codes = (text[:-2].astype(np.int32) * SYMBOLS + text[1:-1]) * SYMBOLS + text[2:]
    columns = codes[text[1:-1] > 0]
    offsets = np.concatenate([[0], np.cumsum(np.fromiter(map(len, names), np.int64))])
    shape = (len(names), SYMBOLS**3)
    counts = sp.csr_matrix((np.ones(len(columns), np.float32), columns, offsets), shape)
    counts.sum_duplicates()
    return counts
