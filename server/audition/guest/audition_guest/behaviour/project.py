"""The collected tests and the compared modules, in one version."""

from __future__ import annotations

import contextlib
import linecache
import os
import re
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ..forking import fork
from ..own_tests import import_target
from ..session import Session
from . import in_test, kinds
from .limits import Guard
from .masks import SCRATCH
from .messages import Attempt, Batch, Ready, Relative, Start, TestCode
from .relatives import relatives
from .signatures import signatures
from .trials import Scope

_IMPORT_SECONDS = 5.0  # of the processor's time


@dataclass(frozen=True)
class Test:
    id: str
    item: Any  # the runner's own object
    function: Any


class Project:
    def __init__(self, session: Session, paths: list[Path], start: Start) -> None:
        self.session = session
        self._tests = {test.id: test for test in _tests_of(session)}
        self._modules = {str(path.relative_to(SCRATCH)): import_target(path) for path in paths if path.exists()}
        for path in start["optional_modules"]:
            # Where that fails, its functions get no input, and are reported so.
            if Path(SCRATCH, path).exists() and _is_harmless_to_import(Path(SCRATCH, path)):
                with contextlib.suppress(Exception, SystemExit):
                    self._modules[path] = import_target(Path(SCRATCH, path))
        self.ready = self._described(start["may_build"])

    def test_around(self, attempt: Attempt) -> Test | None:
        """The test in whose body the attempt is to run."""
        return self._tests.get(attempt["home"]) if attempt["in_test"] else None

    def scope_for(self, attempt: Attempt, batch: Batch, given: Mapping[str, Any]) -> Scope | None:
        """`given` are the test's arguments. None if this version lacks the attempt's test or module."""
        home = attempt["home"]
        moved = batch["focus"]["homes"] if batch["focus"] else {}
        if test := self._tests.get(home):
            names: Mapping[str, Any] = test.function.__globals__
            if request := getattr(test.item, "_request", None):  # pytest's, by which a step asks for a further fixture
                names = ChainMap(test.function.__globals__, {"request": request})
        elif module := self._modules.get(moved.get(home, home)):
            names = vars(module)
        else:
            return None
        code = self.ready["tests"].get(home)
        parameters = code["parameters"] if code else {}
        variables = batch["variables"].items()
        return Scope(
            module=names,
            # A parameter that has a step must come from that step, or the trial could not stand alone as a test.
            given={name: value for name, value in given.items() if not parameters.get(name)},
            parameters=parameters,
            watched={name: self._modules[path] for path, names in variables if path in self._modules for name in names},
        )

    def _described(self, may_build: bool) -> Ready:
        codes = {}
        for test in self._tests.values():
            if code := in_test.code_of(self.session, test.item, test.function, may_build):
                codes[test.id] = code
        words = {word for code in codes.values() for word in re.findall(r"\w+", code["source"])}
        files = dict.fromkeys(test.function.__code__.co_filename for test in self._tests.values())
        return Ready(
            tests=codes,
            imports={path: _imports(module) for path, module in self._modules.items()},
            signatures=signatures(self._modules.values(), words, may_build),
            test_files={os.path.relpath(file, SCRATCH): "".join(linecache.getlines(file)) for file in files},
            relatives=self._relatives(codes) if may_build else {},
            database_library=next((name for name in ("django", "sqlalchemy") if name in sys.modules), ""),
        )

    def _relatives(self, codes: Mapping[str, TestCode]) -> dict[str, dict[str, list[Relative]]]:
        compared = {module.__name__ for module in self._modules.values()}
        by_file: dict[str, list[Test]] = {}
        for test in (self._tests[name] for name in codes):
            by_file.setdefault(test.id.partition("::")[0], []).append(test)
        return {
            path: relatives(
                "".join(codes[test.id]["source"] for test in tests), tests[0].function.__globals__, compared
            )
            for path, tests in by_file.items()
        }


def _is_harmless_to_import(path: Path) -> bool:
    """A file that no test imports may be a script. So it is first tried in a fork, under an invented input's limits."""
    if any(type(module) is ModuleType and vars(module).get("__file__") == str(path) for module in sys.modules.values()):
        return True
    if (child := fork()) == 0:
        status = 1
        try:
            sys.dont_write_bytecode, guard = True, Guard()
            with guard.limited(_IMPORT_SECONDS, is_invented=True):
                import_target(path)
                status = int(guard.was_stopped or guard.hung)
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0


def _tests_of(session: Session) -> Iterator[Test]:
    for item in session.items:
        if function := in_test.function_of(session, item):
            yield Test(session.id_of(item), item, function)


def _imports(module: ModuleType) -> dict[str, str]:
    names = (name for name in vars(module) if str(name).isidentifier() and not name.startswith("__"))
    homes = {name: kinds.home_of(module.__name__, name) for name in names}
    found = {name: f"from {home} import {name}" for name, home in homes.items() if home}
    modules = {name: value for name, value in vars(module).items() if type(value) is ModuleType}
    return found | {name: f"import {name}" for name, value in modules.items() if value.__name__ == name}
