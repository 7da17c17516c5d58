"""A test's id, taken apart."""

import functools
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

EXAMPLES = "example"  # stands where a file would, in the id of a test that `--example` gave


@dataclass(frozen=True)
class TestId:
    """`tests/test_cart.py::TestCart::test_total[empty]`. A file or a folder alone has an empty name."""

    text: str
    file: str
    classes: tuple[str, ...]
    name: str
    parameters: str  # with their brackets

    @staticmethod
    @functools.lru_cache(maxsize=2**16)
    def of(text: str) -> "TestId":
        file, _, rest = text.partition("::")
        if file == EXAMPLES:  # the rest is an expression, in which brackets mean something else
            return TestId(text, file, (), rest, "")
        path, bracket, parameters = rest.partition("[")
        *classes, name = path.split("::")
        return TestId(text, file, tuple(classes), name, bracket + parameters)

    @property
    def function(self) -> str:
        """The id without its parameters."""
        return self.text.removesuffix(self.parameters)

    @property
    def qualified_name(self) -> str:
        """As its file defines it: `TestCart.test_total`."""
        return ".".join((*self.classes, self.name))

    @property
    def within_file(self) -> str:
        return self.text.removeprefix(f"{self.file}::")

    def matches(self, pattern: str) -> bool:
        """Whether the pattern names this test, or its function, class or file, from whichever folder."""
        return any(f"/{pattern}{boundary}" in f"/{self.text}::" for boundary in ("::", "["))

    def lies_in(self, place: str) -> bool:
        """Whether it is in this folder, file or class. The empty place is the whole suite."""
        return not place or self.text == place or self.text.startswith((f"{place}/", f"{place}::"))


def missing_from(expected: Collection[str], found: Collection[str]) -> list[str]:
    """An id that differs on every run is matched by an unexpected one of the same test function."""
    wanted, present = set(expected), set(found)
    spare = Counter(TestId.of(test).function for test in present - wanted)
    missing = []
    for test in (test for test in expected if test not in present):
        spare[TestId.of(test).function] -= 1
        if spare[TestId.of(test).function] < 0:
            missing.append(test)
    return missing
