"""The small project that a task from a file becomes, and the limits that its code runs under."""

import re
import sys
from collections.abc import Mapping

from msgspec.structs import replace

from audition.model.checks import CaseResult, Outcome, Verdict
from audition.model.problems import Code, Problem
from audition.settings import Settings

MODULE = "solution.py"
_TESTS = "test_solution.py"
_CPU_SECONDS = 1
_WALL_FACTOR = 10  # code that waits uses no processor time, so it is stopped after this many times as long
_FURTHER_WALL_FACTOR = 120  # further inputs each have their own limit, and are run on the reference too
_MEMORY_MB = 512  # a loop that never ends can fill gigabytes within its time
# The tests expect to share the solution's namespace. Some draw random inputs, which must be the same for every sample.
_PREAMBLE = """\
import random as _random
import solution as _solution

globals().update({name: value for name, value in vars(_solution).items() if not name.startswith(("__", "test"))})
_random.seed(0)

"""
# The limit is on processor time, so that a busy machine gives the same verdicts as an idle one.
# When it is reached, SIGPROF ends only the process that is testing that sample.
_CONFTEST = """\
import os
import signal


def pytest_runtest_setup():
    signal.setitimer(signal.ITIMER_PROF, float(os.environ["CPU_SECONDS"]))


def pytest_runtest_teardown():
    signal.setitimer(signal.ITIMER_PROF, 0)
"""


def files(stub: str, tests: str, others: Mapping[str, str]) -> dict[str, bytes]:
    """`tests` defines `test_check`, and finds the module as `_solution`."""
    texts = {MODULE: stub, _TESTS: f"{_PREAMBLE}{tests}\n", "conftest.py": _CONFTEST, "pytest.ini": "[pytest]\n"}
    return {path: text.encode() for path, text in {**texts, **others}.items()}


def adapted(settings: Settings, has_further_inputs: bool) -> Settings:
    seconds = settings.timeout or _CPU_SECONDS
    variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONHASHSEED": "0", "CPU_SECONDS": str(seconds)}
    keeps_memory = has_further_inputs or settings.memory_mb != Settings().memory_mb
    return replace(
        settings,
        python=settings.python or sys.executable,
        test_command=(),  # the user's is for their own projects
        pytest_args=("-p", "no:cacheprovider"),
        env=settings.env | variables,
        checks=(),
        timeout=seconds * (_FURTHER_WALL_FACTOR if has_further_inputs else _WALL_FACTOR),
        memory_mb=settings.memory_mb if keeps_memory else _MEMORY_MB,
    )


def explained(outcome: Outcome) -> Outcome:
    """Report SIGPROF as a timeout. And name each failure by its statement, since a task has only one test."""
    if (problem := outcome.problem) and problem.code is Code.KILLED and problem.detail == "SIGPROF":
        return Outcome(Verdict.TIMEOUT, Problem(Code.QUOTED, problem.subject, "it used up its processor time"))
    return replace(outcome, results=tuple(map(_by_statement, outcome.results)))


def _by_statement(result: CaseResult) -> CaseResult:
    statement = re.search(rf"^{re.escape(_TESTS)}:\d+: in test_check\n +(.+)", result.detail, re.M)
    return replace(result, test=statement[1]) if statement else result
