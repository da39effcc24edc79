"""Every row of the table, and the ratio that it must reach."""

from pathlib import Path

from bench.harness.rows import Group
from bench.targets import host, index, jobs, joins, links, numerics, operations, products, search


def groups(real: Path | None) -> list[Group]:
    """It leaves out the rows whose data the folder `real` lacks."""
    fixed = [*search.GROUPS, *index.GROUPS, *operations.GROUPS]
    return [
        *fixed,
        *products.groups(real),
        *numerics.groups(real),
        *joins.groups(real),
        *jobs.groups(real),
        *links.groups(real),
        *host.groups(real),
    ]
