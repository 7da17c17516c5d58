"""Ways to look things up in a map."""

import functools
import posixpath
import re
from collections.abc import Collection, Iterable
from typing import TypeVar

from audition.guest.audition_guest.messages import TOP_LEVEL
from audition.model.code import Target
from audition.model.test_id import TestId
from audition.testing.mapping.test_map import TestMap

Key = TypeVar("Key")
_FEW_NAMES = 8  # for more, splitting each function's text is quicker than searching it for each


class MapIndex:
    def __init__(self, test_map: TestMap) -> None:
        self.map = test_map
        self.by_path: dict[str, set[int]] = {}
        for number, function in enumerate(test_map.functions):
            self.by_path.setdefault(function.path, set()).add(number)

    @functools.cached_property
    def test_files(self) -> set[str]:
        return {TestId.of(test).file for test in (*self.map.tests, *self.map.uncollected)}

    @functools.cached_property
    def test_suffixes(self) -> set[str]:
        return {".py", *(posixpath.splitext(file)[1] for file in self.test_files)}

    def numbers_of(self, path: str, names: Iterable[str]) -> set[int]:
        """Python gives a property's parts one name, and before 3.11 it leaves out the class."""
        qualified = {re.sub(r"(\.setter|\.deleter)?(#\d+)?$", "", name) for name in names}
        wanted = qualified | {name.rpartition(".")[2] for name in qualified}
        return {number for number in self.by_path.get(path, ()) if self.map.functions[number].name in wanted}

    def numbers_of_all(self, targets: Iterable[Target]) -> set[int]:
        return {number for target in targets for number in self.numbers_of(target.path, [target.name])}

    def defined_as(self, names: Collection[str]) -> set[int]:
        """The functions that have one of these names, or whose class has."""
        functions = enumerate(self.map.functions if names else ())
        return {number for number, function in functions if any(part in names for part in function.name.split("."))}

    def mentioning(self, names: Collection[str], among: Iterable[int] | None = None) -> set[int]:
        functions = self.map.functions
        numbers = range(len(functions)) if among is None else among
        return set(_having(names, ((number, functions[number].mentions) for number in numbers)))

    def is_imported(self, module: str) -> bool:
        users = self.mentioning([module.rpartition(".")[2]])
        return any(self.map.functions[number].name == TOP_LEVEL for number in users)

    def asking_for(self, names: Collection[str]) -> set[str]:
        return set(_having(names, ((test, entry.names) for test, entry in self.map.tests.items())))

    def running(self, functions: set[int]) -> set[str]:
        tests = self.map.tests.items() if functions else ()
        return {test for test, entry in tests if not functions.isdisjoint(entry.ran)}


def _having(names: Collection[str], texts: Iterable[tuple[Key, str]]) -> Iterable[Key]:
    if len(names) > _FEW_NAMES:
        wanted = set(names)
        return (key for key, text in texts if not wanted.isdisjoint(text.split()))
    listed = list(texts) if names else []
    return (key for padded in [f" {name} " for name in names] for key, text in listed if padded in text)
