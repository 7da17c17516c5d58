"""The tests to show, and how they failed."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from audition.model.checks import CaseResult
from audition.model.test_id import TestId
from audition.python.locate import Function, Module
from audition.python.names import bindings
from audition.python.nodes import FunctionNode, last_name
from audition.sampling.budget import clipped
from audition.sampling.context.project import ProjectDefinition, ProjectSources, nearness
from audition.sampling.context.secrets import redact

_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_tests?|tests?)\.py$")
_MAX_TESTS = 20
_MAX_FILES_READ = 400
_MAX_FILES_PARSED = 3
_MAX_FAILURES = 5


def find_tests(project: ProjectSources, ids: Sequence[str], excluded: Sequence[str]) -> list[ProjectDefinition]:
    """The tests with these ids, in their order."""
    names = dict.fromkeys(TestId.of(test).function for test in ids)
    found = (_by_id(project, name) for name in names if not _is_excluded(name, excluded))
    return list({test.node: test for test in found if test}.values())[:_MAX_TESTS]


def likely_ids(project: ProjectSources, home: Module, function: Function) -> list[str]:
    """The tests that name the function; failing that, those that name its callers or its class."""
    name, owners = function.node.name, [owner.name for owner in function.classes]
    stem = PurePosixPath(home.path.removesuffix("/__init__.py")).stem.strip("_")
    files = heapq.nsmallest(
        _MAX_FILES_READ,
        (path for path in project.paths if "test" in path and _TEST_FILE.search(path)),
        key=lambda path: (stem not in path and name not in path, -nearness(path, home.path), path),
    )
    mentions = _any_of([name])
    callers = [
        other.node.name
        for other in home.functions.values()
        if other.node is not function.node and not other.node.name.startswith("__") and mentions.search(other.text)
    ]
    names = [] if name.startswith("__") else [name]  # tests call `__add__` as `+`, never by name
    for words, beside in ((names, owners), (callers[:20], owners), (owners[-1:], []), (names if owners else [], [])):
        # Many classes have a `get`, so prefer the files that name this one.
        fitting = (path for path in files if all(word in (project.text(path) or "") for word in beside[-1:]))
        if words and (ids := _naming(project, fitting, _any_of(words), hints=[name, *owners])):
            return ids
    return []


def with_fixtures(project: ProjectSources, tests: Sequence[ProjectDefinition]) -> list[ProjectDefinition]:
    """Each test, followed by the fixtures that it is the first to use."""
    return list({part.node: part for test in tests for part in (test, *_fixtures(project, test))}.values())


def describe_failures(failures: Sequence[CaseResult], tokens: int) -> str:
    """Short, since a parametrized test tends to fail a hundred times in one way."""
    lines = []
    for failure in failures[:_MAX_FAILURES]:
        # pytest marks the failing statement with `>`, and its explanation with `E`.
        marked = re.findall(r"^[>E] +(.*)", failure.detail, re.M) or failure.detail.strip().splitlines()[-4:]
        said = dict.fromkeys(filter(None, map(str.strip, (*marked[:1], failure.message, *marked[1:8]))))
        text = "\n  ".join([f"- {failure.test.partition('::')[2] or failure.test}", *(said or [failure.ending.value])])
        lines.append(clipped(redact(text), max(40, tokens // min(len(failures), _MAX_FAILURES))))
    if len(failures) > _MAX_FAILURES:
        lines.append(f"- and {len(failures) - _MAX_FAILURES} more")
    return "\n".join(lines)


def _is_excluded(test: str, excluded: Sequence[str]) -> bool:
    return any(map(TestId.of(test).matches, excluded))


def _by_id(project: ProjectSources, test: str) -> ProjectDefinition | None:
    parsed = TestId.of(test)
    path, names = parsed.file, [*parsed.classes, *filter(None, [parsed.name])]
    module = project.module(path) if path.endswith(".py") and names and "." not in names[-1] else None
    if module is None:
        return None
    # A test that a class inherits is defined under another class's name.
    inherited = (found for found in module.functions.values() if found.classes and found.node.name == names[-1])
    function = module.functions.get(".".join(names)) or (next(inherited, None) if len(names) > 1 else None)
    is_doctest = module.path in project.target_paths and not names[-1].startswith("test")
    return ProjectDefinition(module, function.node) if function and not is_doctest else None


def _any_of(words: Sequence[str]) -> re.Pattern[str]:
    # The word comes first and its left edge is checked afterwards, which lets `re` scan many times faster.
    return re.compile("|".join(rf"{word}\b(?<!\w{word})" for word in map(re.escape, words)))


def _naming(project: ProjectSources, files: Iterable[str], pattern: re.Pattern[str], hints: Sequence[str]) -> list[str]:
    ranked: list[tuple[int, int, int, str]] = []
    matching = (path for path in files if pattern.search(project.text(path) or ""))
    for position, path in zip(range(_MAX_FILES_PARSED), matching, strict=False):
        module = project.module(path)
        for name, test in module.functions.items() if module else ():
            if test.node.name.startswith("test") and pattern.search(test.text):
                score = 2 * (hints[0].strip("_").lower() in name.lower()) + sum(h in name + test.text for h in hints)
                ranked.append((-score, position, test.start, f"{path}::{name.replace('.', '::')}"))
    return [entry[-1] for entry in sorted(ranked)]


def _fixtures(project: ProjectSources, test: ProjectDefinition) -> Iterator[ProjectDefinition]:
    assert isinstance(test.node, FunctionNode)
    owner = next((found.classes for found in test.module.functions.values() if found.node is test.node), ())
    members = dict(bindings(owner[-1])) if owner else {}
    yield from (ProjectDefinition(test.module, members[name]) for name in ("setUp", "setup_method") if name in members)
    for name in (argument.arg for argument in test.node.args.args if argument.arg != "self"):
        modules = filter(
            None, map(project.module, (test.module.path, *project.upward(test.module.path, "conftest.py")))
        )
        offers = (project.resolve(module, [name]) for module in modules)
        found = ProjectDefinition(test.module, members[name]) if name in members else next(filter(None, offers), None)
        if found and any("fixture" in last_name(part) for part in getattr(found.node, "decorator_list", ())):
            yield found
