"""Tests that the project does not collect itself: the targets' doctests, and the user's examples."""

from __future__ import annotations

import ast
import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from .messages import Job


class OwnTest(pytest.Item):
    def __init__(self, *, check: Callable[[], None], **rest: Any) -> None:
        super().__init__(**rest)
        self._check = check

    def runtest(self) -> None:
        self._check()

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def make(session: pytest.Session, scratch: Path, job: Job) -> list[OwnTest]:
    modules = [scratch / path for path in job.modules]
    checks = {name: _example(text, modules) for name, text in job.examples.items()}
    for doctest in job.doctests:
        file = scratch / doctest.path
        if not any(_is_doctest_of(item, file, doctest.qualified_name) for item in session.items):
            checks[doctest.test] = _doctest(doctest.docstring, file, session.config)
    return [OwnTest.from_parent(session, name=name, nodeid=name, check=check) for name, check in checks.items()]


def import_target(target: Path) -> ModuleType:
    for module in list(sys.modules.values()):
        if type(module) is ModuleType and vars(module).get("__file__") == str(target):
            return module
    top = target.parent
    while (top / "__init__.py").exists():
        top = top.parent
    # Above the packages there may be namespace packages, so the nearest folder on the path is the real top.
    roots = [folder for folder in (top, *top.parents) if str(folder) in map(os.path.abspath, sys.path)]
    if not roots or (top == target.parent and roots[0] != top and not _imports_relatively(target)):
        sys.path.insert(0, str(top))
        roots = [top]
    parts = target.relative_to(roots[0]).with_suffix("").parts
    return importlib.import_module(".".join(part for part in parts if part != "__init__"))


def _imports_relatively(file: Path) -> bool:
    return b"from ." in file.read_bytes()


def _is_doctest_of(item: pytest.Item, target: Path, name: str) -> bool:
    return hasattr(item, "dtest") and item.path == target and item.name.endswith(f".{name}")


def _example(text: str, modules: list[Path]) -> Callable[[], None]:
    def check() -> None:
        names = {name: value for file in reversed(modules) for name, value in vars(import_target(file)).items()}
        expression = ast.parse(text, mode="eval").body
        said = "it is not true"
        if isinstance(expression, ast.Compare):  # evaluated once, and shown if the comparison fails
            names["__left__"] = eval(ast.unparse(expression.left), names)
            said = f"{ast.unparse(expression.left)} gave {names['__left__']!r}"
            expression.left = ast.Name("__left__", ast.Load())
        if not eval(ast.unparse(expression), names):
            pytest.fail(said, pytrace=False)

    return check


def _doctest(docstring: str, target: Path, config: pytest.Config) -> Callable[[], None]:
    def check() -> None:
        import doctest

        try:
            options = config.getini("doctest_optionflags")
        except ValueError:  # the doctest plugin is turned off
            options = []
        flags = sum({doctest.OPTIONFLAGS_BY_NAME.get(option, 0) for option in options})
        test = doctest.DocTestParser().get_doctest(docstring, dict(vars(import_target(target))), "doctest", None, 0)
        said: list[str] = []
        if doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=said.append).failed:
            pytest.fail("Failed example:" + "".join(said).partition("Failed example:")[2], pytrace=False)

    return check
