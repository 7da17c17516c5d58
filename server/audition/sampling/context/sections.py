"""The parts of a prompt that quote the project, within a number of tokens."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from audition.model import Value, digest
from audition.model.code import Scope
from audition.model.run import Request
from audition.model.test_id import TestId
from audition.model.turns import in_turns
from audition.python.locate import Function, Module
from audition.python.text import fenced, with_lf
from audition.sampling.budget import Excerpt, clipped, fit, tokens_in
from audition.sampling.context import at_hand, relatives, set_up
from audition.sampling.context.cases import Case, cases_with_ids, ids_in, likely_ids, most_telling
from audition.sampling.context.definitions import referred_to
from audition.sampling.context.guidance import conventions, requested_files
from audition.sampling.context.observed import Observed
from audition.sampling.context.project import ProjectDefinition, ProjectSources
from audition.sampling.context.quoting import quote_in_class
from audition.sampling.context.secrets import redact

_MOST_FAILING = 5
_MOST_CALLS, _LONGEST_CALL = 5, 90  # the latter in tokens


class PromptInputs(Value, frozen=True):
    targets: Sequence[tuple[Module, Function]]
    scope: Scope
    instruction: str | None  # all that the user said in words
    request: Request
    paths: Collection[str]  # every file that git does not ignore, relative to the repository
    read: Callable[[str], str | None]
    observed: Observed = Observed()


class Sections(Value, frozen=True):
    code: Sequence[str]  # these go before the task
    tests: Sequence[str]  # a block for each file
    calls: Sequence[str]
    quoted: dict[str, str]  # each file that they draw on, with its digest


def sections_for(inputs: PromptInputs, room: int) -> Sections:
    project = ProjectSources([module for module, _ in inputs.targets], inputs.paths, inputs.read)
    whole = _whole_files(project, room * 3 // 5) if inputs.scope in (Scope.FILE, Scope.PROJECT) else {}
    room -= sum(map(tokens_in, whole.values()))
    around = [_Surroundings(project, inputs, *target) for target in inputs.targets]
    pieces = set_up.pieces_within(project, _cases(project, inputs, around), room * 7 // 20)
    tests = set_up.by_file(pieces)
    calls = list(_calls(inputs.observed, "\n".join(tests.values()), room // 12))
    room -= sum(tokens_in(text) + 10 for text in (*tests.values(), *calls))

    def beyond_whole_files(each: Iterator[Sequence[Excerpt]]) -> list[Excerpt]:
        # Two targets may quote one class in different detail. The first, which is the most needed, is enough.
        by_place: dict[tuple[str, int], Excerpt] = {}
        for part in in_turns(each):
            by_place.setdefault((part.path, part.line), part)
        return [part for part in by_place.values() if part.path not in whole]

    shown = [piece.found for piece in pieces if not piece.is_a_head]
    requested = [path for path in inputs.request.context if path not in whole]
    for_names = room // 5 if any(function.is_stub for _, function in inputs.targets) else 0
    files, definitions, callers, siblings, rules = fit(
        [
            (0.3, list(requested_files(project, requested, room * 2 // 5))),
            (0.35, beyond_whole_files(each.definitions(shown) for each in around)),
            (0.15, beyond_whole_files(each.quoted(each.callers) for each in around)),
            (0.1, beyond_whole_files(each.quoted(each.siblings) for each in around)),
            (0.1, list(conventions(project, room // 4))),
        ],
        room - for_names,
    )
    quoted = _by_file([*definitions.items(), *siblings.items(), *callers.items()])
    (names,) = fit([(1, beyond_whole_files(each.lists_of_names(shown, quoted) for each in around))], for_names)
    already_there = _by_file([*definitions.items(), *names.items(), *siblings.items()])
    code = [
        *(f"The project's conventions, from {rule.path}:\n{fenced(text, '')}" for rule, text in rules.items()),
        *(f"The file {file.path}:\n{fenced(text, '')}" for file, text in files.items()),
        *(f"Already in {path}:\n{fenced(text)}" for path, text in already_there.items()),
        *(f"It is called in {path}:\n{fenced(text)}" for path, text in _by_file(list(callers.items())).items()),
        *(f"The file {path}:\n{fenced(text)}" for path, text in whole.items()),
    ]
    parts = (part for group in (files, definitions, callers, names, siblings, rules) for part in group)
    paths = sorted({*project.target_paths, *tests, *(part.path for part in parts)})
    blocks = [fenced(f"# {path}\n{text}" if len(tests) > 1 else text) for path, text in tests.items()]
    return Sections(code, blocks, calls, {path: digest(project.text(path) or "") for path in paths})


class _Surroundings:
    """Of one target."""

    def __init__(self, project: ProjectSources, inputs: PromptInputs, home: Module, function: Function) -> None:
        self._project, self._inputs, self._home, self._function = project, inputs, home, function
        self._targets = {each.node for _, each in inputs.targets}
        calling = relatives.callers(project, home, function, inputs.observed.ran)
        self._caller_names = [other.syntax.name for _, other in calling if not other.syntax.name.startswith("__")]
        self._caught = [error for module, other in calling for error in relatives.caught_by(project, module, other)]
        self.callers = [ProjectDefinition(module, other.node) for module, other in calling]
        like_it = relatives.siblings(project, home, function) if function.is_stub else []
        self.siblings = [found for found in like_it if found not in self.callers]

    def cases(self) -> list[Case]:
        project, function, excluded = self._project, self._function, self._inputs.request.excluded
        ids = [*self._inputs.observed.tests, *ids_in(project, self._inputs.observed.files)]
        ids = ids or likely_ids(project, self._home, function, self._caller_names)
        allowed = [test for test in ids if not any(map(TestId.of(test).matches, excluded))]
        return most_telling(project, allowed, function, self._caller_names)

    def quoted(self, functions: Sequence[ProjectDefinition]) -> list[Excerpt]:
        name = self._function.node.name
        return [quote_in_class(f.module, f.node, name) for f in functions if f.node not in self._targets]

    def definitions(self, tests: Sequence[ProjectDefinition]) -> list[Excerpt]:
        project, inputs, function = self._project, self._inputs, self._function
        words = " ".join((inputs.instruction or "", *inputs.request.examples))
        likely = [*self._caught, *self._classes_given(tests)]
        likely += at_hand.unused(project, self._home, function) if function.is_stub else ()
        shown = [*tests, *self.siblings, *self.callers]
        return referred_to(project, self._home, function, words, likely, shown, self._targets)

    def lists_of_names(self, tests: Sequence[ProjectDefinition], quoted: Mapping[str, str]) -> list[Excerpt]:
        if not self._function.is_stub:
            return []
        declared = self._project.references(ProjectDefinition(self._home, self._function.node))
        classes = [*self._classes_given(tests), *declared]
        return list(at_hand.lists_of_names(self._project, self._home, self._function, classes, quoted))

    def _classes_given(self, tests: Sequence[ProjectDefinition]) -> list[ProjectDefinition]:
        """Of the objects that it was seen to get. Only their names are known, so the nearest of each name is taken."""
        observed, project = self._inputs.observed, self._project
        found = []
        for name in dict.fromkeys(name for call in observed.calls for name in call.classes):
            with_its_methods = (target.path for target in observed.ran if target.name.startswith(f"{name}."))
            paths = dict.fromkeys((self._home.path, *with_its_methods, *(test.module.path for test in tests)))
            modules = filter(None, map(project.module, paths))
            found.append(next(filter(None, (project.resolve(module, [name]) for module in modules)), None))
        return list(filter(None, found))


def _cases(project: ProjectSources, inputs: PromptInputs, around: Sequence[_Surroundings]) -> list[Case]:
    failing = cases_with_ids(project, (failure.test for failure in inputs.observed.failures))[:_MOST_FAILING]
    cases: dict[ast.stmt, Case] = {}
    for case in (*failing, *in_turns(each.cases() for each in around)):
        cases.setdefault(case.test.node, case)
    return list(cases.values())


def _calls(observed: Observed, tests: str, room: int) -> Iterator[str]:
    """Not those whose arguments can be read in the tests that are shown."""
    unseen = (call for call in observed.calls if not all(text in tests for text in call.arguments.values()))
    for call in list(unseen)[:_MOST_CALLS]:
        arguments = ", ".join(f"{name}={text}" for name, text in call.arguments.items())
        line = clipped(redact(f"{call.function}({arguments})"), _LONGEST_CALL)
        if (room := room - tokens_in(line)) >= 0:
            yield line


def _whole_files(project: ProjectSources, room: int) -> dict[str, str]:
    """The targets' files that fit in the room."""
    whole = {}
    for path in project.target_paths:
        if (needed := tokens_in(text := project.text(path) or "")) <= room:
            whole[path], room = redact(with_lf(text)), room - needed
    return whole


def _by_file(parts: Sequence[tuple[Excerpt, str]]) -> dict[str, str]:
    files: dict[str, list[str]] = {}
    for part, text in sorted(parts, key=lambda pair: (pair[0].path, pair[0].line)):
        files.setdefault(part.path, []).append(text)
    return {path: "\n\n".join(texts) for path, texts in files.items()}
