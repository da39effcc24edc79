"""Every row of the table, and the ratio that it must reach."""

from bench.targets import host, operations, search

GROUPS = [*search.GROUPS, *operations.GROUPS, *host.GROUPS]
