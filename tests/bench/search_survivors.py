"""A pytest plugin for `search.py --draw`: say which mutants pass the tests that run their function.

Each mutant is put into a fork of the collected session, which is far quicker than starting pytest for it.
"""

import gc
import json
import os
import signal
import sys
from pathlib import Path
from types import CodeType, FunctionType

from _pytest.runner import runtestprotocol

SECONDS = 1  # of the processor's time. Some mutants never end


def pytest_runtestloop(session):
    """The file holds each function's path, first line and mutated modules; and afterwards, the survivors."""
    file = Path(os.environ["MUTANTS"])
    callers = _tests_by_code(session.items)
    functions = [thing for thing in gc.get_objects() if type(thing) is FunctionType and thing.__code__ in callers]
    by_place = {(each.__code__.co_filename, each.__code__.co_firstlineno): each for each in functions}
    survivors = {}
    for target, (path, line, texts) in json.loads(file.read_text()).items():
        if function := by_place.get((path, line)):
            tests = callers[function.__code__]
            survivors[target] = [at for at, text in enumerate(texts) if _survives(function, text, tests)]
    file.write_text(json.dumps(survivors))
    return True


def _tests_by_code(tests):
    found = {}
    for test in tests:
        ran = set()
        sys.setprofile(lambda frame, event, _, ran=ran: ran.add(frame.f_code))
        has_passed = _passes(test)
        sys.setprofile(None)
        for code in ran if has_passed else ():
            found.setdefault(code, []).append(test)
    return found


def _passes(test):
    return not any(report.failed for report in runtestprotocol(test, log=False))


def _survives(function, text, tests):
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        codes = compile(text, "mutant", "exec").co_consts
        function.__code__ = next(code for code in codes if isinstance(code, CodeType))
        os._exit(not all(map(_passes, tests)))
    finally:
        os._exit(1)
