"""Wait after collection, and run each batch of trials that Audition sends. They run in forks, which may die."""

from __future__ import annotations

import contextlib
import gc
import json
import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Coroutine
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .. import channel
from ..forking import fork
from ..own_tests import import_target
from ..unpatched import clock
from . import in_test, kinds, trials
from .limits import Guard, wait_for
from .masks import SCRATCH
from .messages import Attempt, Batch, Ready, Seen, Start

_SET_UP_SECONDS = 120  # for a test's fixtures, which may build a database
_processor_time = time.process_time


def run(session: Any, modules: list[Path]) -> NoReturn:
    requests, replies = channel.pipes
    project = _Project(session, modules, channel.read("given"))
    forks = {False: _Fork(project.attempt), True: _Fork(project.attempt)}  # by whether their trials run in a test
    answer = json.dumps(project.ready)
    gc.freeze()  # or a collection in a fork would copy every page
    while True:
        Path(channel.FOLDER, "answer").write_text(answer)
        os.write(replies, b"done\n")
        if not os.read(requests, 1):
            os._exit(0)
        answer = _run_batch(channel.read("given"), forks, project)


def _run_batch(batch: Batch, forks: dict[bool, _Fork], project: _Project) -> str:
    """One line for each attempt."""
    deadline, lines = clock() + batch["seconds"], []
    if batch["start_over"]:
        forks[False].close()
    context = {"readers": batch["readers"], "variables": batch["variables"]}
    for attempt in batch["attempts"]:
        if clock() > deadline:
            lines.append("null")
        elif attempt["is_isolated"] and not attempt["in_test"]:  # in a test, pytest's own set-up is the isolation
            with contextlib.closing(_Fork(project.attempt)) as alone:
                lines.append(alone.ask(attempt, context))
        else:
            is_first = not forks[attempt["in_test"]].is_alive
            started = clock()
            lines.append(forks[attempt["in_test"]].ask(attempt, context))
            deadline += (clock() - started) * (is_first and attempt["in_test"])  # the session's set-up is not counted
    return "\n".join(lines)


class _Project:
    """The collected tests and the compared modules, in one version."""

    def __init__(self, session: Any, paths: list[Path], start: Start) -> None:
        id_of = session.config.pluginmanager.get_plugin("audition-selector").id_of
        functions = ((item, in_test.function_of(item)) for item in session.items)
        self._tests = {id_of(item): (item, function) for item, function in functions if function}
        self._modules = {str(path.relative_to(SCRATCH)): import_target(path) for path in paths if path.exists()}
        tests = {name: in_test.code_of(*test, start["may_build"]) for name, test in self._tests.items()}
        imports = {path: _imports(module) for path, module in self._modules.items()}
        self.ready = Ready(tests={name: code for name, code in tests.items() if code}, imports=imports)

    def attempt(self, attempt: Attempt, context: dict[str, Any], guard: Guard) -> Seen | None:
        test, module = self._tests.get(attempt["home"]), self._modules.get(attempt["home"])
        if not (test or module):
            return None
        home = test[1].__globals__ if test else vars(module)
        watched = context["variables"].items()
        shared = {name: self._modules[path] for path, names in watched for name in names if path in self._modules}
        code = self.ready["tests"].get(attempt["home"])

        def body(given: dict[str, Any]) -> Coroutine[Any, Any, Seen | None]:
            # A parameter that has a step must come from that step, or the trial could not stand alone as a test.
            fixtures = {name: value for name, value in given.items() if not (code and code["parameters"].get(name))}
            return trials.run(attempt, home, fixtures, shared, context["readers"], guard)

        started = _processor_time()
        seen = in_test.run(*test, body) if test and attempt["in_test"] else in_test.finished(body({}))
        if seen:
            seen["seconds"] = _processor_time() - started
        return seen


class _Fork:
    """A child that runs attempts until one of them kills it, or leaves it unfit. The next attempt then gets a new one."""

    def __init__(self, run_attempt: Callable[[Attempt, dict[str, Any], Guard], Seen | None]) -> None:
        self._run_attempt = run_attempt
        self._process = 0
        self._connection: Any = None

    @property
    def is_alive(self) -> bool:
        return bool(self._process)

    def ask(self, attempt: Attempt, context: dict[str, Any]) -> str:
        """What was seen, as JSON."""
        if not self._process:
            self._start()
        self._connection.send((attempt, context))
        with contextlib.suppress(EOFError, OSError):
            if self._connection.poll(wait_for(attempt["seconds"]) + 0.5 + _SET_UP_SECONDS * attempt["in_test"]):
                line, is_fit = self._connection.recv()
                if not is_fit:
                    self.close()
                return str(line)
        self.close()
        return "null"

    def close(self) -> None:
        if self._process:
            os.kill(self._process, signal.SIGKILL)
            os.waitpid(self._process, 0)
            self._connection.close()
            self._process = 0

    def _start(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        if (process := fork()) == 0:
            self._serve(theirs)
        theirs.close()
        self._process = process

    def _serve(self, connection: Any) -> NoReturn:
        try:
            sys.dont_write_bytecode = True  # a late import must not look like a side effect
            for descriptor in channel.pipes:
                os.close(descriptor)
            guard, folder, encode = Guard(), os.getcwd(), json.JSONEncoder(check_circular=False).encode
            while True:
                attempt, context = connection.recv()
                try:
                    line = encode(self._run_attempt(attempt, context, guard))
                except (MemoryError, RecursionError):
                    line = "null"
                except Exception:  # a fault of ours, since a step's own exceptions are results
                    line = encode({"fault": traceback.format_exc()})
                os.chdir(folder)
                # Whatever was interrupted in another thread may still be running, or hold a lock.
                is_interrupted = guard.hung or guard.was_stopped
                connection.send((line, not (is_interrupted and len(sys._current_frames()) > 1)))
        finally:
            os._exit(0)


def _imports(module: ModuleType) -> dict[str, str]:
    homes = {name: kinds.home_of(module.__name__, name) for name in vars(module) if not name.startswith("__")}
    found = {name: f"from {home} import {name}" for name, home in homes.items() if home}
    modules = {name: value for name, value in vars(module).items() if type(value) is ModuleType}
    return found | {name: f"import {name}" for name, value in modules.items() if value.__name__ == name}
