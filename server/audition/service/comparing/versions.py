"""The versions that are compared, as trees that a test process can run."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from audition.behaviour import watching
from audition.behaviour.compared import Compared
from audition.guest.audition_guest.behaviour.messages import Focus
from audition.model import digest
from audition.model.code import FileEdit, Revision, Target
from audition.model.run import Candidate
from audition.python.changes.comparison import compare
from audition.python.changes.defined import unshared_names
from audition.python.changes.readers import names_of_changed_values
from audition.python.locate import Module, read_module
from audition.python.text import decode, encode
from audition.service.comparing.marked_code import MarkedCode
from audition.service.comparing.reach import Reach
from audition.testing import marking
from audition.testing.running.report import Report
from audition.testing.running.version import Version


@dataclass(frozen=True)
class Versions:
    compared: Compared
    revisions: Sequence[Revision]
    _watched: dict[int, Version] = dataclasses.field(default_factory=dict, init=False)  # each is run several times
    _reaches: dict[tuple[Target, ...], Reach] = dataclasses.field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        revisions: Sequence[Revision],
        functions: Sequence[Target],
        has_current: bool,
        sources: Sequence[str] = (),
        moved_from: Mapping[Target, str] | None = None,
    ) -> Self:
        """With `has_current`, the first is the code as it is. In `sources`, versions may add and remove any name."""
        modules = [_modules(revision, sources or [function.path for function in functions]) for revision in revisions]
        unshared = unshared_names([files.values() for files in modules]) if sources else frozenset()
        return cls(Compared(modules, functions, has_current, moved_from or {}, unshared), revisions)

    def only(self, targets: Sequence[Target]) -> Self:
        return dataclasses.replace(self, compared=dataclasses.replace(self.compared, targets=targets))

    def paths_of(self, targets: Iterable[Target]) -> tuple[str, ...]:
        paths = (path for target in targets for path in (target.path, self.compared.moved_from.get(target)))
        return tuple(dict.fromkeys(filter(None, paths)))

    def watched(self, place: int) -> Version:
        """The version at `place`, rewritten to report each call of the compared functions. It has the same marks."""
        if place not in self._watched:
            plain, texts = self.revisions[place], watching.watched(self.compared, place)
            revision = plain.with_files({path: encode(text, plain.files[path] or b"") for path, text in texts.items()})
            moved = _moved(self.code.statements[place], self.compared.modules[place], texts)
            self._watched[place] = Version(revision, marking.positions_of(moved))
        return self._watched[place]

    def marked(self) -> list[Version]:
        """Every version, set to note the way that each input takes through the compared functions."""
        return [
            Version(revision, marking.positions_of(statements))
            for revision, statements in zip(self.revisions, self.code.statements, strict=True)
        ]

    def focus_on(self, *targets: Target) -> list[Focus]:
        """For each marked version, the targets' own marks and the modules that hold them."""
        found = []
        for version, marks in enumerate(self.code.marks_in(targets)):
            homes = ((target, self.compared.home_of(target, version)) for target in targets)
            found.append(Focus(marks=f"{marks:x}", homes={target.path: home.path for target, home in homes if home}))
        return found

    def changed_marks(self, targets: Sequence[Target]) -> list[int]:
        """For each marked version, the marks of the targets' statements and branches that are not alike in all."""
        return self.code.changed(targets)

    def reach_of(self, targets: Sequence[Target]) -> Reach:
        """The goals of comparing these functions, and how many of them have been reached so far."""
        if (key := tuple(targets)) not in self._reaches:
            identity = digest(repr((self._digest, key)))
            self._reaches[key] = Reach(self.code, targets, self._changed_values, self.reached, identity)
        return self._reaches[key]

    def note_reached(self, reports: Sequence[Report]) -> None:
        """By the tests' own calls, in each watched version."""
        for version, report in enumerate(reports):
            self.reached[version] |= sum(1 << 8 * number for number in marking.marks_set(report))

    @functools.cached_property
    def reached(self) -> list[int]:
        """For each version, the marks that any compared input has set."""
        return [0] * len(self.revisions)

    @functools.cached_property
    def _digest(self) -> str:
        """Versions with the same one have the same code, and the same marks in the same order."""
        trees = [(revision.base, sorted(revision.files.items())) for revision in self.revisions]
        return digest(repr((trees, [[mark.point for mark in marks] for marks in self.code.marks])))

    @functools.cached_property
    def _changed_values(self) -> set[str]:
        """The names of the constants, imports and class attributes in which some version differs from the first."""
        first, names = self.revisions[0].files, set[str]()
        for revision, modules in zip(self.revisions[1:], self.compared.modules[1:], strict=True):
            edits = (FileEdit(path, first.get(path), revision.files[path]) for path in modules)
            files = [file for edit in edits if edit.before != edit.after and (file := compare(edit))]
            names |= names_of_changed_values(files, modules.values())
        return names

    @functools.cached_property
    def code(self) -> MarkedCode:
        return MarkedCode(self.compared)


def _moved(
    statements: Sequence[marking.Statement], plain: Mapping[str, Module], watched: Mapping[str, str]
) -> Iterator[marking.Statement]:
    """The same statements in the watched texts, where a rewritten function has gained one in front of its own."""
    for (target, path), group in itertools.groupby(statements, lambda each: (each.function, each.position[0])):
        module = read_module(path, watched[path]) if path in watched else plain[path]
        function = module.functions[target.name]
        first = 0 if function.text == plain[path].functions[target.name].text else 1
        yield from itertools.islice(marking.statements_in(target, module, function), first, first + len(list(group)))


def functions_touched(targets: Sequence[Target], candidates: Sequence[Candidate]) -> list[Target]:
    """The targets, and every other function whose behaviour one of a model's candidates may have altered directly."""
    functions = list(targets)
    for impact in (candidate.impact for candidate in candidates):
        functions += (*impact.changed, *impact.readers, *impact.added, *impact.removed)
    return list(dict.fromkeys(functions))


def _modules(revision: Revision, paths: Iterable[str]) -> dict[str, Module]:
    contents = {path: content for path in paths if (content := revision.files.get(path))}
    return {path: read_module(path, decode(content, path)) for path, content in contents.items()}
