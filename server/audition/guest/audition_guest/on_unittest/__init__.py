"""Run a job with the project's own command for unittest's tests, such as `manage.py test`.

The command runs in this process, as it is. It sets up what it needs, loads the tests, and tears down afterwards. Only
its call of the suite's `run` is taken over, so that the job can choose the tests and hear how each one ends.
"""

from __future__ import annotations

import os
import runpy
import sys
import traceback
import unittest
from collections.abc import Sequence

from ..reporting import Reporter
from ..selection import Selection
from ..session import in_turn
from ..warm import Waiting
from . import django_runner
from .loading import Imports
from .session import UnittestSession


def run(selection: Selection, reporter: Reporter, waiting: Waiting | None) -> int:
    """With `waiting`, this returns in each fork. The result is the exit code."""
    imports, usual_run = Imports(selection, reporter), unittest.TestSuite.run

    def run_job(suite: unittest.TestSuite, result: unittest.TestResult, debug: bool = False) -> unittest.TestResult:
        if imports.is_importing:  # a module that runs some tests as it loads is not the command's runner
            return usual_run(suite, result, debug)
        unittest.TestSuite.run = usual_run  # type: ignore[method-assign]
        imports.finish(suite)
        session = UnittestSession(selection, reporter, suite, result)
        if waiting:
            waiting.for_a_job()
        session.narrow()
        if not selection.run_specially(session):
            for item, following in in_turn(session, session.items):
                session.run(item, following)
        return result

    unittest.TestSuite.run = run_job  # type: ignore[method-assign,assignment]
    django_runner.adapt_on_import(selection.job.wants_a_database)
    return _exit_code_of(selection.job.arguments)


def _exit_code_of(arguments: Sequence[str]) -> int:
    """Do what `python ARGUMENTS` does."""
    # As at a terminal. Otherwise what was printed first would come out last, after the error that ended the command.
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    try:
        if arguments[0] == "-m":
            sys.argv[:] = arguments[1:]
            runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        else:
            script = os.path.abspath(arguments[0])
            sys.argv[:], sys.path[0] = arguments, os.path.dirname(script)
            runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) % 256
        print(stop.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0
