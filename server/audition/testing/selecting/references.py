"""Guess from names which test files are near some code. The guess orders the probing; it never decides relevance."""

import ast
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from audition.errors import Refusal
from audition.model.code import Target
from audition.model.test_id import TestId
from audition.python.locate import read_module
from audition.python.nodes import FunctionNode
from audition.python.paths import is_test_file
from audition.python.text import any_word, end_line

_STEPS = 3
_MAX_FILES_READ = 3_000
_MAX_CALLERS = 200


class References:
    def __init__(self, near: str, paths: Sequence[str], read: Callable[[str], str | None]) -> None:
        """In a huge repository, only the files whose paths are most like `near` are read."""
        self._near, self._paths = near, paths
        self._read = functools.cache(lambda path: read(path) or "")

    @functools.cached_property
    def test_files(self) -> int:
        return sum(path.endswith(".py") and is_test_file(path) for path in self._paths)

    def likeliest_tests(self, functions: Sequence[Target]) -> tuple[str, ...]:
        """Test files that name the functions, then those that name their callers, and so on outward."""
        names = set(map(_name_in_use, functions))
        seen, found = set(names), [target.path for target in functions]
        for step in range(_STEPS):
            if not 0 < len(names) <= _MAX_CALLERS:
                break
            pattern = any_word(names)
            found += [path for path in self._tests if pattern.search(self._read(path))]
            if step + 1 == _STEPS or len(set(found)) > len(self._tests):
                break
            names = {name for path in self._sources for name in self._callers(path, pattern)} - seen
            seen |= names
        return tuple(dict.fromkeys(found))

    def naming(self, functions: Sequence[Target], files: Iterable[str]) -> list[str]:
        pattern = any_word(map(_name_in_use, functions))
        return [path for path in sorted(files) if path.endswith(".py") and pattern.search(self._read(path))]

    def tests_of_modules(self, paths: Sequence[str]) -> set[str]:
        """Files that name one of these modules, or anything that it defines."""
        defined = {
            name for path in paths for name in re.findall(r"(?m)^(?:async def|def|class) (\w+)", self._read(path))
        }
        pattern = any_word({*map(_module_name, paths), *defined})
        return {*paths, *(path for path in self._tests if pattern.search(self._read(path)))}

    def names_any(self, test: TestId, functions: Sequence[Target]) -> bool:
        """Whether the test's own text names one of the functions."""
        definition = re.search(
            rf"(?ms)def {re.escape(test.name)}\(.*?(?=^ *(?:async def|def|class|@)\b|\Z)", self._read(test.file)
        )
        return bool(definition and any_word(map(_name_in_use, functions)).search(definition[0]))

    def is_own_module(self, name: str) -> bool:
        """Whether an import of this name may load a file of the project's."""
        return name.startswith(".") or name.partition(".")[0] in self._own_names

    @functools.cached_property
    def _own_names(self) -> set[str]:
        return {part for path in self._nearest_first for part in path.removesuffix(".py").split("/")}

    @functools.cached_property
    def _nearest_first(self) -> list[str]:
        folders = set(self._near.removesuffix(".py").split("/"))
        sources = (path for path in self._paths if path.endswith(".py"))
        return sorted(sources, key=lambda path: -len(folders.intersection(re.split(r"/test_|/|\.", path))))

    @functools.cached_property
    def _tests(self) -> list[str]:
        return [path for path in self._nearest_first if is_test_file(path)][:_MAX_FILES_READ]

    @functools.cached_property
    def _sources(self) -> list[str]:
        return [path for path in self._nearest_first if not is_test_file(path)][:_MAX_FILES_READ]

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


def _name_in_use(target: Target) -> str:
    """Nobody writes `__init__` to call it: they write the name of its class."""
    parts = [part for part in target.name.partition("#")[0].split(".") if part not in ("setter", "deleter")] or [""]
    return parts[-2] if parts[-1].startswith("__") and len(parts) > 1 else parts[-1]


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem
