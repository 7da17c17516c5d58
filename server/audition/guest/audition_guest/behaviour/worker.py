"""Wait after collection, and run each batch of trials that Audition sends. They run in forks, which may die."""

from __future__ import annotations

import atexit
import contextlib
import gc
import json
import linecache
import os
import re
import time
from collections.abc import Coroutine
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import channel, reads
from ..messages import ANSWER
from ..own_tests import import_target
from ..session import Session
from . import chance, in_test, kinds, trials
from .forks import Fork
from .limits import Guard
from .masks import SCRATCH
from .messages import Attempt, Batch, Ready, Reply, Start
from .signatures import signatures

_processor_time = time.process_time


def run(session: Session, modules: list[Path]) -> None:
    requests, replies = channel.pipes
    reads.stop()  # nothing is kept on the strength of what a trial reads
    project = _Project(session, modules, channel.read("given"))
    forks = {needs_test: Fork(project.attempt, session.tear_down) for needs_test in (False, True)}
    answer, is_last = json.dumps(project.ready), False
    gc.freeze()  # or a collection in a fork would copy every page
    while True:
        Path(channel.FOLDER, "answer").write_text(answer)
        if is_last:  # Audition ends this process once it has the answer, so the runner must finish first
            atexit.register(os.write, replies, b"done\n")
            return
        os.write(replies, b"done\n")
        if os.read(requests, 1) != ANSWER:
            for fork in forks.values():
                fork.kill()
            os._exit(0)
        batch: Batch = channel.read("given")
        answer, is_last = "\n".join(_run_batch(batch, forks)), batch["tears_down"]


def _run_batch(batch: Batch, forks: dict[bool, Fork]) -> list[str]:
    """One line for each attempt. `forks` holds one for the attempts that run in a test, and one for the others."""
    found: dict[bool, list[str]] = {}
    for needs_test, fork in forks.items():
        own = [attempt for attempt in batch["attempts"] if attempt["in_test"] == needs_test]
        lines = found[needs_test] = []
        for attempts in [[attempt] for attempt in own] if batch["is_isolated"] else [own]:
            if batch["is_isolated"] and (fork.is_quick_to_start or not needs_test):
                fork.close()
            lines += fork.run(attempts, batch)
        if batch["tears_down"]:
            fork.close()
    return [found[attempt["in_test"]].pop(0) for attempt in batch["attempts"]]


class _Project:
    """The collected tests and the compared modules, in one version."""

    def __init__(self, session: Session, paths: list[Path], start: Start) -> None:
        self._session = session
        functions = ((item, in_test.function_of(session, item)) for item in session.items)
        self._tests = {session.id_of(item): (item, function) for item, function in functions if function}
        self._modules = {str(path.relative_to(SCRATCH)): import_target(path) for path in paths if path.exists()}
        for path in (path for path in start["optional_modules"] if Path(SCRATCH, path).exists()):
            with contextlib.suppress(Exception, SystemExit):  # its functions then get no input, and are reported so
                self._modules[path] = import_target(Path(SCRATCH, path))
        tests = {name: in_test.code_of(session, *test, start["may_build"]) for name, test in self._tests.items()}
        imports = {path: _imports(module) for path, module in self._modules.items()}
        written = {name: code for name, code in tests.items() if code}
        names = {name for code in written.values() for name in re.findall(r"\w+", code["source"])}
        files = list(dict.fromkeys(function.__code__.co_filename for _, function in self._tests.values()))
        texts = {os.path.relpath(file, SCRATCH): "".join(linecache.getlines(file)) for file in files}
        found = signatures(self._modules.values(), names)
        self.ready = Ready(tests=written, imports=imports, signatures=found, test_files=texts)

    def attempt(self, attempt: Attempt, batch: Batch, guard: Guard) -> Reply:
        homes = batch["focus"]["homes"] if batch["focus"] else {}
        test, module = self._tests.get(attempt["home"]), self._modules.get(homes.get(attempt["home"], attempt["home"]))
        if not (test or module):
            return None
        home = test[1].__globals__ if test else vars(module)
        watched = batch["variables"].items()
        shared = {name: self._modules[path] for path, names in watched for name in names if path in self._modules}
        code = self.ready["tests"].get(attempt["home"])
        parameters = code["parameters"] if code else {}

        def body(given: dict[str, Any]) -> Coroutine[Any, Any, Reply]:
            # A parameter that has a step must come from that step, or the trial could not stand alone as a test.
            arguments = {name: value for name, value in given.items() if not parameters.get(name)}
            return trials.run(attempt, home, arguments, parameters, shared, batch, guard)

        chance.move_addresses(attempt["seed"])  # of what the fixtures make, such as an ORM's classes
        started = _processor_time()
        seen = in_test.run(self._session, *test, body) if test and attempt["in_test"] else in_test.finished(body({}))
        if seen:
            seen["seconds"] = _processor_time() - started
        return seen


def _imports(module: ModuleType) -> dict[str, str]:
    names = (name for name in vars(module) if str(name).isidentifier() and not name.startswith("__"))
    homes = {name: kinds.home_of(module.__name__, name) for name in names}
    found = {name: f"from {home} import {name}" for name, home in homes.items() if home}
    modules = {name: value for name, value in vars(module).items() if type(value) is ModuleType}
    return found | {name: f"import {name}" for name, value in modules.items() if value.__name__ == name}
