"""Tests that the project does not collect itself: the targets' doctests, and the user's examples."""

from __future__ import annotations

import ast
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

from .messages import Job

Check = Callable[[], str]  # says what is wrong, or gives an empty text


def checks(scratch: Path, job: Job, collected: Sequence[tuple[Path, str]], options: Sequence[str]) -> dict[str, Check]:
    """By id. `collected` has the file and the name of each doctest that the project runs, with these `options`."""
    modules = [scratch / path for path in job.modules]
    found = {name: _example(text, modules) for name, text in job.examples.items()}
    for doctest in job.doctests:
        target = scratch / doctest.path
        if not any(file == target and name.endswith(f".{doctest.qualified_name}") for file, name in collected):
            found[doctest.test] = _doctest(doctest.docstring, target, options)
    return found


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


def _example(text: str, modules: list[Path]) -> Check:
    def check() -> str:
        names = {name: value for file in reversed(modules) for name, value in vars(import_target(file)).items()}
        expression = ast.parse(text, mode="eval").body
        said = "it is not true"
        if isinstance(expression, ast.Compare):  # evaluated once, and shown if the comparison fails
            names["__left__"] = eval(ast.unparse(expression.left), names)
            said = f"{ast.unparse(expression.left)} gave {names['__left__']!r}"
            expression.left = ast.Name("__left__", ast.Load())
        return "" if eval(ast.unparse(expression), names) else said

    return check


def _doctest(docstring: str, target: Path, options: Sequence[str]) -> Check:
    def check() -> str:
        import doctest

        flags = sum({doctest.OPTIONFLAGS_BY_NAME.get(option, 0) for option in options})
        test = doctest.DocTestParser().get_doctest(docstring, dict(vars(import_target(target))), "doctest", None, 0)
        said: list[str] = []
        failed = doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=said.append).failed
        return "Failed example:" + "".join(said).partition("Failed example:")[2] if failed else ""

    return check
