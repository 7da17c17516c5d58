"""A candidate's change to the user's own files, which may have been edited elsewhere since the run."""

from dataclasses import dataclass, replace
from typing import Self

from audition.errors import Refusal
from audition.model.code import FileEdit
from audition.model.run import Candidate, Run
from audition.python.changes.carry import carry, counterpart
from audition.python.changes.conflict import Conflict
from audition.service.checkout import Checkout


@dataclass(frozen=True)
class WorkingEdit:
    edit: FileEdit  # from the file without the change, to the file with it
    targets: tuple[str, ...]  # these count as changed even where the candidate repeats them
    is_reviewed: bool = False  # the edit is a review's whole change to this file, which need not be Python
    mode: str | None = None  # git's, if it changes
    made: FileEdit | None = None  # the change, if the user made it in this file. Once they undo it, it stays undone
    is_for_git_alone: bool = False  # the commit and the index get the change, and the user's file stays as it is

    def onto(self, content: bytes | None) -> Self:
        """The same change, to the file as it is now. That may hold it already. Raises Conflict."""
        if self.is_for_git_alone:
            return self
        path = self.edit.path
        if self.made:
            if not (holds(self.edit, content) or holds(self.made, content)):
                raise Conflict(path, "", "edited")
            content = carry(FileEdit(path, self.made.after, self.edit.after), content)  # what a formatter added
        if self.edit.before is None and content not in (None, self.edit.after):  # the user has made such a file since
            raise Conflict(path, "", "edited")
        after = carry(self.edit, content, whole=self.targets)
        # The file may hold a part of a reviewed change, such as the test that an answer wrote.
        before = carry(self.edit.undone, after) if after == content or self.is_reviewed else content
        return replace(self, edit=FileEdit(path, before, after))

    def then(self, change: FileEdit) -> Self:
        return replace(self, edit=FileEdit(self.edit.path, self.edit.before, carry(change, self.edit.after)))


def holds(edit: FileEdit, content: bytes | None) -> bool:
    """Whether a version of the file has all of this change, whatever else it has."""
    try:
        return carry(edit, content) == content
    except Conflict:
        return False


def working_edits(run: Run, candidate: Candidate) -> tuple[WorkingEdit, ...]:
    """For a model's candidate. A review's come from `reviewed.working_edits`."""
    return tuple(
        WorkingEdit(edit, tuple(target.name for target in run.targets if target.path == edit.path))
        for edit in candidate.edits
    )


def changed_since(run: Run, where: str) -> Refusal:
    return Refusal(f"{where} is not as review {run.id} found it. Bring the change up to date, and review it again.")


def up_to_date(checkout: Checkout, run: Run, working: tuple[WorkingEdit, ...]) -> tuple[WorkingEdit, ...]:
    """Each edit, from the file as it is now. It refuses if the user has changed what the candidate changes."""
    try:
        return tuple(own.onto(checkout.content_if_any(own.edit.path)) for own in working)
    except Conflict as conflict:
        if conflict.kind == "unreadable":
            checkout.module(conflict.path)  # which refuses, with the line of the syntax error
        where = f"{conflict.path}::{conflict.name}" if conflict.name else conflict.path
        if run.baseline:
            raise changed_since(run, where) from None
        what = "already holds one of its candidates" if _holds_a_candidate(checkout, run) else "has been edited since"
        raise Refusal(f"Run {run.id} is out of date: {where} {what}. Generate again to replace it.") from None


def _holds_a_candidate(checkout: Checkout, run: Run) -> bool:
    edits = {edit.path: edit for candidate in run.candidates for edit in candidate.edits}
    now = (counterpart(edits[t.path].undone, t.name, checkout.content_if_any(t.path)) for t in run.targets)
    texts = tuple(function and function.text for function in now)
    return any(texts == candidate.texts and not candidate.unchanged for candidate in run.candidates if run.targets)
