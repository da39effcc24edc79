"""The entry point of the `sparring` command.

It loads the extension without its package. That would import NumPy, whose threads would take the
signals on which the command deletes unfinished output.
"""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def main() -> int:
    """Runs the command on `sys.argv`, and returns its exit status."""
    package = find_spec("sparring")
    spec = package and PathFinder.find_spec("sparring._native", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise ImportError("sparring's extension is missing; install the package again")
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    # Python's own handler would not run until the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return 0 if native.run_command(["sparring", *sys.argv[1:]]) else 1
