"""Every row of the table, and the ratio that it must reach."""

from bench.targets import host, index, operations, search

GROUPS = [*search.GROUPS, *index.GROUPS, *operations.GROUPS, *host.GROUPS]
