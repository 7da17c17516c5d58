"""Guess from names which test files are near a function. The guess orders the probing; it never decides relevance."""

import ast
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from audition.errors import Refusal
from audition.python.locate import Function, FunctionNode, Module, read_module
from audition.python.paths import is_test_file
from audition.python.text import end_line

_STEPS = 3
_MAX_FILES_READ = 3_000
_MAX_CALLERS = 200


class References:
    def __init__(self, module: Module, paths: Sequence[str], read: Callable[[str], str | None]) -> None:
        self._module, self._read = module, functools.cache(lambda path: read(path) or "")
        self._paths = paths

    @functools.cached_property
    def _nearest_first(self) -> list[str]:
        folders = set(PurePosixPath(self._module.path).with_suffix("").parts)
        sources = (path for path in self._paths if path.endswith(".py"))
        return sorted(sources, key=lambda path: -len(folders.intersection(re.split(r"/test_|/|\.", path))))

    @functools.cached_property
    def _tests(self) -> list[str]:
        return [path for path in self._nearest_first if is_test_file(path)][:_MAX_FILES_READ]

    @functools.cached_property
    def _sources(self) -> list[str]:
        return [path for path in self._nearest_first if not is_test_file(path)][:_MAX_FILES_READ]

    @property
    def test_files(self) -> int:
        return len(self._tests)

    def likeliest_tests(self, function: Function) -> tuple[str, ...]:
        """Test files that name the function, then those that name its callers, and so on outward."""
        names = {
            function.classes[-1].name
            if function.node.name.startswith("__") and function.classes
            else function.node.name
        }
        seen, found = set(names), [self._module.path]
        for step in range(_STEPS):
            pattern = _any_of(names)
            found += [path for path in self._tests if pattern.search(self._read(path))]
            if step + 1 == _STEPS or len(set(found)) > len(self._tests):
                break
            names = {name for path in self._sources for name in self._callers(path, pattern)} - seen
            seen |= names
            if not 0 < len(names) <= _MAX_CALLERS:
                break
        return tuple(dict.fromkeys(found))

    def tests_of_module(self) -> set[str]:
        """Files that name the module or anything that it defines."""
        path = PurePosixPath(self._module.path)
        defined = {node.name for node in self._module.tree.body if isinstance(node, FunctionNode | ast.ClassDef)}
        pattern = _any_of({path.parent.name if path.stem == "__init__" else path.stem, *defined})
        return {self._module.path, *(path for path in self._tests if pattern.search(self._read(path)))}

    def _callers(self, path: str, pattern: re.Pattern[str]) -> Iterator[str]:
        if not pattern.search(text := self._read(path)):
            return
        try:
            module = read_module(path, text)
        except Refusal:
            return
        for node in module.tree.body:
            if isinstance(node, FunctionNode | ast.ClassDef) and pattern.search(
                "".join(module.lines[node.lineno : end_line(node)])
            ):
                yield node.name


def _any_of(names: set[str]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b")
