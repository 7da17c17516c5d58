"""What a project's files say about the runner that its tests were written for."""

import fnmatch
import functools
import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

_NAMED_LIKE_TESTS = re.compile(r"(test\w*|\w+_tests?)\.py")
_NAMED_FOR_PYTEST = re.compile(r"(test_\w*|\w+_test)\.py")
_LISTS_TOOLS = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|tox\.ini|noxfile\.py|Makefile|.*requirements.*\.(txt|in)|\.github/workflows/.*"
)
_ONLY_PYTEST_RUNS = re.compile(r"^((import|from) pytest\b|(async )?def test|class Test\w*(\((object)?\))?:)", re.M)
_SUBCLASS = re.compile(r"^\s*class \w+\(", re.M)
_PATTERNS = ("test*.py", "*_test.py", "*_tests.py", "*test*.py")  # the first is unittest's default


class TestFiles:
    def __init__(self, folder: PurePosixPath, paths: Sequence[str], read: Callable[[str], str | None]) -> None:
        """Only the files under `folder` count, and every path is from there."""
        inside = (path for path in map(PurePosixPath, paths) if path.is_relative_to(folder))
        self._paths = {path.relative_to(folder) for path in inside}
        self._text = functools.cache(lambda path: read(str(folder / path)) or "")
        self._named = sorted(path for path in self._paths if _NAMED_LIKE_TESTS.fullmatch(path.name))

    @property
    def has_conftest(self) -> bool:
        return any(path.name == "conftest.py" for path in self._paths)

    @functools.cached_property
    def needing_pytest(self) -> list[PurePosixPath]:
        named = (path for path in self._named if _NAMED_FOR_PYTEST.fullmatch(path.name))
        return [path for path in named if _needs_pytest(self._text(path))]

    @functools.cached_property
    def with_test_cases(self) -> list[PurePosixPath]:
        return [path for path in self._named if _has_test_cases(self._text(path))]

    @property
    def use_django(self) -> bool:
        return any("django.test" in self._text(path) for path in self.with_test_cases)

    @functools.cached_property
    def tops(self) -> list[str]:
        """The folders from which those files are imported. unittest's discovery goes no deeper than packages."""
        return sorted({str(self._top_of(path)) for path in self.with_test_cases})

    def name_pytest(self) -> bool:
        """Whether the project lists pytest among its tools."""
        return any("pytest" in self._text(path) for path in self._paths if _LISTS_TOOLS.fullmatch(str(path)))

    def discovery(self) -> tuple[str, ...] | None:
        """The arguments with which unittest finds every file that has test cases, if there are such arguments."""
        if len(self.tops) > 1:
            return None
        names = [path.name for path in self.with_test_cases]
        pattern = next(pattern for pattern in _PATTERNS if len(fnmatch.filter(names, pattern)) == len(names))
        start = ("-s", self.tops[0]) if self.tops not in ([], ["."]) else ()
        return ("discover", *start, *(("-p", pattern) if pattern != _PATTERNS[0] else ()))

    def _top_of(self, path: PurePosixPath) -> PurePosixPath:
        is_top = (folder for folder in path.parents if folder / "__init__.py" not in self._paths)
        return next(is_top, PurePosixPath("."))


def _has_test_cases(text: str) -> bool:
    return "def load_tests(" in text or bool(_SUBCLASS.search(text) and re.search(r"^\s+(async )?def test", text, re.M))


def _needs_pytest(text: str) -> bool:
    """A class with no base may only lend its tests to a TestCase, and `test_suite()` is for unittest too."""
    signs = (found[0] for found in _ONLY_PYTEST_RUNS.finditer(text.replace("def test_suite(", "")))
    return any(not (sign.startswith("class") and "TestCase" in text) for sign in signs)
