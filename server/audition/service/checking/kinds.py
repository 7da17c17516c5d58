"""Which of a tree's Python files are source, and which belong to the tests.

A name is only a first guess. `stats/t_test.py`, `jinja2/tests.py` and all of `numpy/testing` are source, and a change
there must be compared. A Django application's `tests_models.py` holds tests, and an edit there can silence one.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from audition.python.changes.imports import is_imported
from audition.python.changes.picking import imported_modules
from audition.python.paths import is_test_file
from audition.repo.git import Repository

_TEST_FOLDER = re.compile(r"(?:^|.*?/)(?:tests?|testing)/")  # the outermost
_TEST_CODE = re.compile(rb"^\s*(async )?def test|^\s*(import|from) (pytest|unittest)\b|^\s*assert\b", re.M)
_DEFINES_A_TEST = re.compile(rb"^\s*(async )?def test", re.M)
_DEFINES_A_NAMED_TEST = re.compile(rb"^\s*(async )?def test\w", re.M)  # a library of helpers may well have a `test()`


@dataclass(frozen=True)
class Tree:
    repo: Repository
    name: str

    async def files_naming(self, names: Iterable[str], among: str = "*.py") -> list[str]:
        """The files that hold one of these names as a word."""
        words = [word for name in sorted(names) for word in ("-e", name)]
        command = ("grep", "-z", "-l", "-w", "-F", *words, self.name, "--", among)
        found = await self.repo.optional(*command) if words else None
        return [row.partition(":")[2] for row in (found or "").split("\0") if row]

    async def sources_among(self, files: Mapping[str, bytes]) -> set[str]:
        python = {path: content for path, content in files.items() if path.endswith(".py")}
        others = await self.repo.entries(self.name) if any(map(_TEST_FOLDER.match, python)) else {}
        for_tests = [path for path, content in python.items() if _looks_like_a_test(path, content, others)]
        return (python.keys() - for_tests) | await self._imported_by_source(for_tests)

    async def _imported_by_source(self, paths: Collection[str]) -> set[str]:
        """Only by source in the same folder or below it: a script that runs the tests may import them too."""
        paths = [path for path in paths if not (_TEST_FOLDER.match(path) or path.endswith("conftest.py"))]
        folders = tuple(posixpath.join(posixpath.dirname(path), "") for path in paths)
        naming = await self.files_naming(posixpath.basename(path).removesuffix(".py") for path in paths)
        nearby = [path for path in naming if path.startswith(folders) and not _is_named_for_tests(path)]
        files = await self.repo.files(self.name, nearby)
        imported = {name for path, content in files.items() for name in imported_modules(content, path)}
        return {path for path in paths if is_imported(path, imported)}


def _looks_like_a_test(path: str, content: bytes, others: Collection[str]) -> bool:
    name = posixpath.basename(path)
    if name == "conftest.py":
        return True
    if folder := _TEST_FOLDER.match(path):
        if folder[0] in ("test/", "tests/") or _DEFINES_A_NAMED_TEST.search(content):
            return True
        inside = (other for other in (path, *others) if other.startswith(folder[0]))
        return any(is_test_file(posixpath.basename(other)) for other in inside)
    if is_test_file(name):
        return bool(_TEST_CODE.search(content))
    return name.startswith("test") and bool(_DEFINES_A_TEST.search(content))


def _is_named_for_tests(path: str) -> bool:
    return is_test_file(path) or "test" in posixpath.basename(path)
