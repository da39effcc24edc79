"""Times sparring beside its peers, and checks its answers. Run `python3 -m bench --help`."""
