"""Python imports this at start-up, so it reaches the tests' child processes too."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def _run_the_one_this_hides() -> None:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


_run_the_one_this_hides()
if "AUDITION_GUEST" in os.environ:
    import_module("audition_guest.startup").prepare()
