"""The workloads and metrics that several tables share."""

from bench.suites.neighbors import Case

TEXTS = ("gcide", "names")
CORPORA = (*TEXTS, "wordnet", "ratings", "cells")
MAIN_METRICS = ("cosine", "manhattan")


def cases(workloads: tuple[str, ...], metrics: tuple[str, ...] = MAIN_METRICS) -> dict[str, Case]:
    return {f"{name}/{metric}": Case(name, metric) for name in workloads for metric in metrics}
