"""The versions that are compared, as trees that a test process can run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from audition.behaviour import watching
from audition.behaviour.compared import Compared
from audition.model.code import FileEdit, Impact, Revision, Target
from audition.python.locate import read_module
from audition.python.text import decode, encode
from audition.testing import marking
from audition.testing.parsed_target import ParsedTarget
from audition.testing.running.version import Version


@dataclass(frozen=True)
class Versions:
    compared: Compared
    revisions: Sequence[Revision]

    @classmethod
    def of(
        cls, base: Revision, changes: Sequence[Sequence[FileEdit]], functions: Sequence[Target], has_current: bool
    ) -> Self:
        """With `has_current`, the code as it is comes first, and then each change."""
        current = base.before(edit for edits in changes for edit in edits)
        revisions = [*[current] * has_current, *map(current.after, changes)]
        paths = dict.fromkeys(function.path for function in functions)
        contents = ({path: content for path in paths if (content := own.files.get(path))} for own in revisions)
        modules = [{path: read_module(path, decode(text, path)) for path, text in own.items()} for own in contents]
        return cls(Compared(modules, functions, has_current), revisions)

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(function.path for function in self.compared.targets))

    def watched(self, place: int, targets: Sequence[ParsedTarget], is_repeatable: bool = False) -> Version:
        """One that reports each call of the compared functions."""
        revision, texts = self.revisions[place], watching.watched(self.compared, place)
        revision = revision.with_files(
            {path: encode(text, revision.files[path] or b"") for path, text in texts.items()}
        )
        return Version(revision, swap=marking.swap_for(targets, revision), is_repeatable=is_repeatable)

    def marked(self, place: int) -> Version:
        """One that notes which of the compared functions' statements run."""
        statements = marking.statements_of(list(self.compared.functions(place)), self.revisions[place], None)
        return Version(self.revisions[place], tuple(statement.position for statement in statements), is_repeatable=True)


def functions_in(targets: Sequence[Target], impacts: Sequence[Impact]) -> list[Target]:
    """The targets, and every other function whose behaviour a change may have altered directly."""
    others = (each for impact in impacts for each in (*impact.changed, *impact.readers, *impact.added, *impact.removed))
    return list(dict.fromkeys((*targets, *others)))
