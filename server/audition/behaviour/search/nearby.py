"""The tests that have most to do with the compared code, judged by the words that they share."""

import ast
import builtins
import contextlib
import functools
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from audition.behaviour.compared import Compared
from audition.behaviour.search.call_sites import CallSites
from audition.behaviour.search.fixtures import fixtures_in
from audition.behaviour.search.places import callee_of
from audition.behaviour.search.usage import Usage
from audition.behaviour.variables import with_helpers
from audition.model.test_id import TestId
from audition.python.changes.mentions import attributes, mentioned, strings_in
from audition.python.nodes import FunctionNode
from audition.python.text import end_line, first_line, parse, split_lines

T = TypeVar("T")
_MOST_TO_BUILD_ON = 8
_MOST_FILES = 3  # of the tests that reach the code, and as many others


@dataclass(frozen=True, eq=False)
class OtherTest:
    """A test as its file has it. It need not reach the compared code."""

    id: str
    node: FunctionNode
    owner: ast.ClassDef | None
    file: str  # the whole text
    words: frozenset[str]


class Nearby:
    def __init__(
        self,
        compared: Compared,
        files: Mapping[str, str],
        reaching: Sequence[str],
        call_sites: CallSites,
        usage: Usage,
    ) -> None:
        """`files` holds tests' files by path. `reaching` are the ids of the tests that reach the compared code."""
        self._compared, self._files = compared, files
        self.call_sites, self.usage = call_sites, usage
        self._own_files = list(dict.fromkeys(TestId.of(test).file for test in reaching))

    @functools.cached_property
    def tests(self) -> list[OtherTest]:
        """The most closely related comes first."""
        own = [path for path in self._own_files if path in self._files][:_MOST_FILES]
        others = {path: _words_in(text) for path, text in self._files.items() if path not in own}
        related = [path for path, score in self._ranked(others) if score][:_MOST_FILES]
        tests = {test: test.words for path in (*own, *related) for test in _tests_in(path, self._files[path])}
        return [test for test, _ in self._ranked(tests)]

    @functools.cached_property
    def to_build_on(self) -> list[str]:
        """Where no test reaches the compared code: some that may build what a call of it needs."""
        is_needed = self._compared.is_part and not self._own_files
        return [test.id for test in self.tests[:_MOST_TO_BUILD_ON]] if is_needed else []

    def shared_fixture(self, name: str) -> ast.FunctionDef | None:
        texts = (text for path, text in self._files.items() if path.endswith("conftest.py") and f"def {name}(" in text)
        return next(filter(None, (fixtures_in(tree_of(text).body).get(name) for text in texts)), None)

    def _ranked(self, words_by_item: Mapping[T, Collection[str]]) -> list[tuple[T, float]]:
        """Each item with its score, the highest first. A word that few items share counts most."""
        shared = {item: self._shared_with(words) for item, words in words_by_item.items()}
        counts = Counter(word for words in shared.values() for word in words)
        scores = {item: sum(1 / counts[word] for word in sorted(words)) for item, words in shared.items()}
        return sorted(scores.items(), key=lambda scored: -scored[1])

    def _shared_with(self, words: Collection[str]) -> set[str]:
        """Naming a function of the compared modules counts as naming all that it does, as it may set the same state."""
        named = (inside for name, inside in self._words_by_function if name in words)
        return {word for word in self._words if word in words}.union(*named)

    @functools.cached_property
    def _words(self) -> set[str]:
        compared, words = self._compared, set[str]()
        for version in range(len(compared.modules)):
            for target, module, function in compared.located(version):
                words.update(target.name.split("."), *(_used_by(f.syntax) for f in with_helpers(module, function)))
                words.update(target.path.removesuffix(".py").split("/")[-1:])
        return words - {"self", "cls", *dir(builtins)}

    @functools.cached_property
    def _words_by_function(self) -> list[tuple[str, set[str]]]:
        functions = (f for module in self._compared.modules[0].values() for f in module.functions.values())
        return [(callee_of(f), shared) for f in functions if (shared := _words_in(f.text) & self._words)]


def _used_by(function: FunctionNode) -> set[str]:
    texts = filter(str.isidentifier, strings_in(function))
    return {*mentioned(function), *attributes(function), *texts}


@functools.lru_cache(maxsize=512)
def _words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", text))


@functools.lru_cache(maxsize=32)
def tree_of(file: str) -> ast.Module:
    """It is shared, so it must not be changed."""
    with contextlib.suppress(SyntaxError):  # it is written for a newer Python than Audition's
        return parse(file)
    return ast.Module([], [])


@functools.lru_cache(maxsize=32)
def _tests_in(path: str, file: str) -> list[OtherTest]:
    lines, tests = split_lines(file), []

    def words_of(nodes: Sequence[ast.stmt]) -> set[str]:
        return {
            word for node in nodes for word in re.findall(r"\w+", "".join(lines[first_line(node) : end_line(node)]))
        }

    for top in tree_of(file).body:
        owner = top if isinstance(top, ast.ClassDef) else None
        around = words_of(set_up_of(owner)).union(
            *map(_words_in, map(ast.unparse, owner.decorator_list if owner else ()))
        )
        for node in owner.body if owner else [top]:
            if isinstance(node, FunctionNode) and node.name.startswith("test"):
                name = f"{owner.name}::{node.name}" if owner else node.name
                tests.append(OtherTest(f"{path}::{name}", node, owner, file, frozenset(around | words_of([node]))))
    return tests


def set_up_of(owner: ast.ClassDef | None) -> list[ast.stmt]:
    """The statements that a class of tests runs before each one."""
    methods = (node for node in owner.body if isinstance(node, ast.FunctionDef)) if owner else ()
    return [statement for node in methods if node.name in ("setUp", "setup_method") for statement in node.body]
