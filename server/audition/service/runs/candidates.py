"""From a reply, or from any edits, to a candidate."""

from collections.abc import Sequence

from audition.errors import InvalidReply
from audition.model.checks import Outcome, Verdict
from audition.model.code import Dropped, FileEdit, Target
from audition.model.problems import Code, Problem
from audition.model.run import Candidate, Origin
from audition.python.changes.carry import counterpart
from audition.python.changes.impact import impact, program_digest
from audition.python.replies import OutOfScope, Reading, read_reply
from audition.repo.snapshot import is_ignored
from audition.service.runs.spec import RunSpec


def candidate_of(
    origin: Origin, edits: Sequence[FileEdit], targets: Sequence[Target], dropped: tuple[Dropped, ...] = ()
) -> Candidate:
    """It gets its id when it joins a run."""
    by_path = {edit.path: edit for edit in edits}
    texts = tuple(_new_text(by_path[target.path], target.name) for target in targets)
    changes = impact(edits, sources={target.path for target in targets})
    return Candidate("", origin, tuple(edits), texts, changes, program_digest(edits), dropped)


def _new_text(edit: FileEdit, name: str) -> str:
    """Empty if the edit removes the function."""
    found = counterpart(edit.undone, name, edit.after)
    return found.text if found else ""


class ReplyReader:
    """Reads every reply of one run against the same files."""

    def __init__(self, spec: RunSpec, paths: Sequence[str]) -> None:
        self.paths = frozenset(paths)
        self._spec = spec
        self._contents: dict[str, bytes | None] = {parsed.module.path: parsed.content for parsed in spec.parsed}

    def read(self, path: str) -> bytes | None:
        if path not in self._contents:
            self._contents[path] = self._spec.checkout.content_if_any(path)
        return self._contents[path]

    async def candidate(self, origin: Origin) -> Candidate:
        if error := origin.reply.error:
            return Candidate("", origin, outcome=Outcome(Verdict.ERROR, Problem(Code.QUOTED, "model", error)))
        try:
            if origin.reply.truncated:
                raise InvalidReply("the reply was cut off at the token limit")
            reading = await self._reading(origin.reply.text)
        except InvalidReply as why:
            outcome = Outcome(Verdict.INVALID, Problem(Code.QUOTED, "reply", str(why)))
            return Candidate("", origin, dropped=why.dropped if isinstance(why, OutOfScope) else (), outcome=outcome)
        return candidate_of(origin, reading.edits, self._spec.targets, reading.dropped)

    async def _reading(self, text: str) -> Reading:
        spec = self._spec
        if spec.read:
            return Reading((spec.read(text, spec.parsed[0]),), ())
        reading = read_reply(text, spec.targets, spec.settings.scope, self)
        forbidden = [edit.path for edit in reading.edits if await self._leaves_the_repository(edit.path)]
        return read_reply(text, spec.targets, spec.settings.scope, self, forbidden) if forbidden else reading

    async def _leaves_the_repository(self, path: str) -> bool:
        """Through a link, into a submodule or an environment, or onto a file that git ignores."""
        checkout = self._spec.checkout
        if (file := checkout.root / path).resolve() != file:
            return True
        return path not in self.paths and (file.exists() or await is_ignored(checkout.repo, path))
