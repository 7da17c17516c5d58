"""The versions that are compared, as trees that a test process can run."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from audition.behaviour import watching
from audition.behaviour.compared import Compared
from audition.guest.audition_guest.behaviour.messages import Focus
from audition.model.code import Revision, Target
from audition.model.run import Candidate
from audition.python.changes.defined import unshared_names
from audition.python.locate import Module, read_module
from audition.python.text import decode, encode
from audition.testing import marking
from audition.testing.running.version import Version


@dataclass(frozen=True)
class Versions:
    compared: Compared
    revisions: Sequence[Revision]
    _watched: dict[int, Revision] = dataclasses.field(default_factory=dict, init=False)  # each is run several times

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
        """The version at `place`, rewritten to report each call of the compared functions."""
        if place not in self._watched:
            plain, texts = self.revisions[place], watching.watched(self.compared, place)
            files = {path: encode(text, plain.files[path] or b"") for path, text in texts.items()}
            self._watched[place] = plain.with_files(files)
        return Version(self._watched[place])

    def marked(self) -> list[Version]:
        """Every version, set to note which of the compared functions' statements run."""
        return [
            Version(revision, tuple(statement.position for statement in statements))
            for revision, statements in zip(self.revisions, self._statements, strict=True)
        ]

    def focus_on(self, target: Target) -> list[Focus]:
        """For each marked version, the target's own statements and the module that holds it."""
        found = []
        for version, statements in enumerate(self._statements):
            marks = bytes(statement.function == target for statement in statements)
            home = self.compared.home_of(target, version)
            homes = {target.path: home.path} if home else {}
            found.append(Focus(marks=f"{int.from_bytes(marks, 'little'):x}", homes=homes))
        return found

    def changed_marks(self, targets: Sequence[Target]) -> list[int]:
        """For each marked version, those of the targets' statements that some other version lacks."""
        texts = [
            {(s.function, s.first_line) for s in statements if s.function in targets} for statements in self._statements
        ]
        changed = set.union(*texts) - set.intersection(*texts)
        marks = (bytes((s.function, s.first_line) in changed for s in statements) for statements in self._statements)
        return [int.from_bytes(each, "little") for each in marks]

    @functools.cached_property
    def _statements(self) -> list[list[marking.Statement]]:
        located = map(self.compared.located, range(len(self.revisions)))
        return [[statement for each in own for statement in marking.statements_in(*each)] for own in located]


def functions_touched(targets: Sequence[Target], candidates: Sequence[Candidate]) -> list[Target]:
    """The targets, and every other function whose behaviour one of a model's candidates may have altered directly."""
    functions = list(targets)
    for impact in (candidate.impact for candidate in candidates):
        functions += (*impact.changed, *impact.readers, *impact.added, *impact.removed)
    return list(dict.fromkeys(functions))


def _modules(revision: Revision, paths: Iterable[str]) -> dict[str, Module]:
    contents = {path: content for path in paths if (content := revision.files.get(path))}
    return {path: read_module(path, decode(content, path)) for path, content in contents.items()}
