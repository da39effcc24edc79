"""The machinery of a run. It knows no workload and no operation."""
