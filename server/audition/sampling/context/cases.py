"""Which tests to show: of those that can judge the targets, the most telling and the least alike."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import PurePosixPath

from audition.model import Value
from audition.model.test_id import TestId
from audition.python.locate import Function, Module
from audition.python.names import bindings
from audition.python.nodes import FunctionNode
from audition.python.text import any_word
from audition.sampling.context.project import ProjectDefinition, ProjectSources, nearness
from audition.sampling.context.quoting import source_of

_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_tests?|tests?)\.py$")
_MOST_TESTS = 10
_MOST_WEIGHED = 300
_MAX_FILES_READ = 400
_MAX_FILES_PARSED = 5
_LONG_TEST = 40  # lines
_NEW_ENOUGH = 0.1  # the share of a test's phrases that no test before it has


class Case(Value, frozen=True):
    test: ProjectDefinition
    classes: Sequence[ProjectDefinition]  # the one that runs it, and then the project's own among its bases


def cases_with_ids(project: ProjectSources, ids: Iterable[str]) -> list[Case]:
    """In their order. A doctest or an example has none."""
    found = (_by_id(project, TestId.of(name)) for name in dict.fromkeys(TestId.of(test).function for test in ids))
    return list({case.test.node: case for case in islice(filter(None, found), _MOST_WEIGHED)}.values())


def most_telling(project: ProjectSources, ids: Sequence[str], function: Function, callers: Sequence[str]) -> list[Case]:
    """Each is the best of those that are left, counting what it says that the earlier ones do not."""
    clues = _Clues(function, callers)
    by_file: dict[str, list[str]] = {}
    for test in map(TestId.of, ids):
        by_file.setdefault(test.file, []).append(test.text)
    files = sorted(list(by_file)[:_MAX_FILES_READ], key=lambda path: -clues.weight(path, project.text(path) or ""))
    near = [test for path in files[:_MAX_FILES_PARSED] for test in by_file[path]]
    cases = cases_with_ids(project, sorted(near, key=lambda test: -clues.weight(test, "")))
    texts = {place: source_of(case.test.module, case.test.node) for place, case in enumerate(cases)}
    weights = {place: clues.weight(_name_of(cases[place]), text) - _bulk(text) for place, text in texts.items()}
    words = {place: _phrases_in(text) for place, text in texts.items()}
    chosen, said = list[Case](), set[object]()
    while len(chosen) < _MOST_TESTS:
        news = {place: len(some - said) / max(len(some), 1) for place, some in words.items()}
        if not (useful := [place for place, share in news.items() if share >= _NEW_ENOUGH]):
            break
        best = max(useful, key=lambda place: weights[place] + 2 * news[place])
        chosen.append(cases[best])
        said |= words.pop(best)
    return chosen


class _Clues:
    """Signs that a test, or a file of tests, is about this function and does not only pass through it."""

    def __init__(self, function: Function, callers: Sequence[str]) -> None:
        name = function.node.name
        self._itself, self._callers = any_word([name]), any_word(callers)
        self._owner = any_word(owner.name for owner in function.classes[-1:])
        self._words = _words_of(name)
        self._owners_words = {word for owner in function.classes[-1:] for word in _words_of(owner.name)}

    def weight(self, name: str, text: str) -> float:
        in_name = _words_of(name)
        by_name = 3 * _share(self._words, in_name) + _share(self._owners_words, in_name)
        names_it, names_a_caller, names_its_class = (
            bool(pattern.search(text)) for pattern in (self._itself, self._callers, self._owner)
        )
        return by_name + 4 * names_it + names_a_caller + 2 * names_its_class


def _phrases_in(test: str) -> set[object]:
    """Each two words in a row, after its first line. The same values in another order are another case."""
    return set(pairwise(["", *re.findall(r"-?\w+|\[\]|\{\}|''|\"\"", test.partition("\n")[2] or test)]))


def _words_of(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _share(wanted: set[str], found: set[str]) -> float:
    return len(wanted & found) / max(len(wanted), 1)


def _bulk(text: str) -> float:
    return min(text.count("\n") / _LONG_TEST, 2)


def _name_of(case: Case) -> str:
    return " ".join(getattr(part.node, "name", "") for part in (*case.classes[:1], case.test))


def _by_id(project: ProjectSources, test: TestId) -> Case | None:
    module = project.module(test.file) if test.file.endswith(".py") and test.name.isidentifier() else None
    if module is None or (module.path in project.target_paths and not test.name.startswith("test")):
        return None
    if not test.classes:
        function = module.functions.get(test.name)
        return Case(ProjectDefinition(module, function.node), ()) if function else None
    owner = project.resolve(module, test.classes[:1])
    for name in test.classes[1:]:
        inner = dict(bindings(owner.node)).get(name) if owner else None
        owner = ProjectDefinition(owner.module, inner) if owner and inner else None
    classes = project.with_bases(owner) if owner else []
    for defining in classes:
        if isinstance(node := dict(bindings(defining.node)).get(test.name), FunctionNode):
            return Case(ProjectDefinition(defining.module, node), classes)
    return None


def likely_ids(project: ProjectSources, home: Module, function: Function, callers: Sequence[str]) -> list[str]:
    """A guess, for when no test has been run: those that name the function; failing that, its callers or its class."""
    name, owners = function.node.name, [owner.name for owner in function.classes]
    stem = PurePosixPath(home.path.removesuffix("/__init__.py")).stem.strip("_")
    files = heapq.nsmallest(
        _MAX_FILES_READ,
        (path for path in project.paths if "test" in path and _TEST_FILE.search(path)),
        key=lambda path: (stem not in path and name not in path, -nearness(path, home.path), path),
    )
    names = [] if name.startswith("__") else [name]  # tests call `__add__` as `+`, never by name
    for words, beside in ((names, owners), (callers, owners), (owners[-1:], []), (names if owners else [], [])):
        # Many classes have a `get`, so prefer the files that name this one.
        fitting = (path for path in files if all(word in (project.text(path) or "") for word in beside[-1:]))
        if words and (ids := list(_naming(project, fitting, any_word(words)))):
            return ids
    return []


def ids_in(project: ProjectSources, files: Iterable[str]) -> Iterator[str]:
    return _naming(project, (path for path in files if path.endswith(".py")), re.compile(""))


def _naming(project: ProjectSources, files: Iterable[str], pattern: re.Pattern[str]) -> Iterator[str]:
    matching = (path for path in files if pattern.search(project.text(path) or ""))
    for module in filter(None, map(project.module, islice(matching, _MAX_FILES_PARSED))):
        for name, test in module.functions.items():
            if test.syntax.name.startswith("test") and pattern.search(test.text):
                yield f"{module.path}::{name.replace('.', '::')}"
