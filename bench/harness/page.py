"""The tables of a Markdown page, each of which stands between two comments that name it."""

from collections.abc import Sequence


def with_table(page: str, name: str, rows: Sequence[Sequence[str]], caption: str) -> str:
    """The page with one table replaced. The first row is the header."""
    begin, end = f"<!-- {name}: written by bench.publish -->", f"<!-- end of {name} -->"
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"the page needs the lines {begin} and {end}")
    header, *body = rows
    rule = ["---"] + ["--:"] * (len(header) - 1)
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
    return f"{before}{begin}\n\n{table}\n\n{caption}\n\n{end}{after}"
