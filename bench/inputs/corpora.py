"""The real matrices, as counts, from Debian's dict-gcide, ieee-data and wordnet-base, and MOSES.

They derive from the GNU Collaborative International Dictionary of English (GPL), the IEEE
registry listings (public domain), WordNet 3.0 (Princeton University) and MOSES (Insilico
Medicine, MIT). The last needs `pip install rdkit` and `pip install --no-deps molsets==0.3.1`.

usage: python3 -m bench.inputs.corpora SHARE OUT
SHARE is /usr/share, or where the packages are unpacked. OUT then serves as `--data`.
"""

import csv
import gzip
import io
import re
import string
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

DICTD_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
MOLECULES = 100_000
FINGERPRINT_BITS = 2048


def dictd_number(text: str) -> int:
    return sum(DICTD_DIGITS.index(c) * 64**i for i, c in enumerate(reversed(text)))


def gcide(share: Path) -> sp.csr_matrix:
    """Dictionary entries by words, stop words kept: a few columns are nearly full."""
    text = gzip.decompress((share / "dictd/gcide.dict.dz").read_bytes())
    lines = (share / "dictd/gcide.index").read_text("latin-1").splitlines()
    spans = sorted({tuple(map(dictd_number, line.split("\t")[1:3])) for line in lines})
    entries = [text[at : at + size].decode("latin-1") for at, size in spans]
    return CountVectorizer().fit_transform(entries)


def companies(share: Path) -> list[list[str]]:
    """The name and the address of each entry of the IEEE's registries."""
    records = []
    for path in sorted((share / "ieee-data").glob("*.csv")):
        with path.open(encoding="utf-8") as file:
            records += [row[2:4] for row in list(csv.reader(file))[1:]]
    return records


def company_table(share: Path) -> bytes:
    table = io.StringIO()
    csv.writer(table).writerows([["name"], *([name] for name, _ in companies(share))])
    return table.getvalue().encode()


def names(share: Path) -> sp.csr_matrix:
    """Company names and addresses by character trigrams, with true and near duplicates."""
    records = [" ".join(record) for record in companies(share)]
    return CountVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(records)


def wordnet(share: Path) -> sp.csr_matrix:
    """The graph of pointers between synsets."""
    number: dict[tuple[str, str], int] = {}
    edges = set()
    for part, tag in [("noun", "n"), ("verb", "v"), ("adj", "a"), ("adv", "r")]:
        for line in (share / f"wordnet/data.{part}").read_text("latin-1").splitlines():
            if line.startswith(" "):
                continue
            fields = line.split()
            number[tag, fields[0]] = len(number)
            at = 4 + 2 * int(fields[3], 16)
            for p in range(at + 1, at + 1 + 4 * int(fields[at]), 4):
                edges.add(((tag, fields[0]), (fields[p + 2], fields[p + 1])))
    rows, cols = zip(*((number[a], number[b]) for a, b in edges), strict=True)
    return sp.csr_matrix((np.ones(len(rows)), (rows, cols)), shape=(len(number),) * 2)


def molecules(_share: Path) -> sp.csr_matrix:
    """Morgan fingerprints, of radius 2, of the first molecules of MOSES's test set."""
    from rdkit.Chem import MolFromSmiles, rdFingerprintGenerator  # Only this matrix needs it.

    table = metadata.distribution("molsets").locate_file("moses/dataset/data/test.csv.gz")
    _header, *smiles = gzip.decompress(Path(str(table)).read_bytes()).decode().split()
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=FINGERPRINT_BITS)
    bits = [list(morgan.GetFingerprint(MolFromSmiles(s)).GetOnBits()) for s in smiles[:MOLECULES]]
    indices = np.concatenate(bits)
    offsets = np.cumsum([0, *map(len, bits)])
    return sp.csr_matrix((np.ones(len(indices)), indices, offsets), (len(bits), FINGERPRINT_BITS))


def words(saved: Path | None, share: Path = Path("/usr/share")) -> list[str]:
    """The words of 3 to 12 small letters in Debian's wamerican-huge (SCOWL, by Kevin Atkinson)."""
    if saved:
        return gzip.decompress((saved / "words.txt.gz").read_bytes()).decode().split()
    lines = (share / "dict/american-english-huge").read_text("utf-8").split()
    return [word for word in lines if re.fullmatch("[a-z]{3,12}", word)]


CORPORA = {"gcide": gcide, "names": names, "wordnet": wordnet, "molecules": molecules}


def load(name: str, saved: Path | None) -> sp.csr_matrix:
    """Reads the matrix from the folder `saved`, or builds it from the installed packages."""
    if saved:
        return sp.load_npz(saved / f"{name}.npz")
    share = Path("/usr/share")
    if not all((share / part).exists() for part in ("dictd/gcide.index", "ieee-data", "wordnet")):
        raise FileNotFoundError("apt install dict-gcide ieee-data wordnet-base, or give --data")
    return build(name, share)


def build(name: str, share: Path) -> sp.csr_matrix:
    return sp.csr_matrix(CORPORA[name](share), dtype=np.float32).sorted_indices()


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    share, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    for name in CORPORA:
        sp.save_npz(out / f"{name}.npz", build(name, share))
    (out / "words.txt.gz").write_bytes(gzip.compress("\n".join(words(None, share)).encode()))
    (out / "companies.csv").write_bytes(company_table(share))


if __name__ == "__main__":
    main()
