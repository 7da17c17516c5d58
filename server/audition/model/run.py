"""One "generate and verify": what was asked, its candidates, and their results."""

from enum import StrEnum
from typing import Literal

from audition.errors import Refusal
from audition.model import Value
from audition.model.agreement import Agreement, Answer
from audition.model.checks import Environment, Outcome, Selection, Verdict
from audition.model.code import Change, Target
from audition.model.samples import Activity, Prompt, Reply


class Request(Value, frozen=True):
    """What the user asked for, beyond the settings."""

    instruction: str | None = None
    examples: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    context: tuple[str, ...] = ()  # files to show the model, relative to the repository
    from_record: bool = False  # then an excluded test may have gone since, which is no mistake


class Candidate(Value, frozen=True):
    id: str
    reply: Reply
    change: Change | None = None  # None if the reply held no usable function
    program: str | None = None  # digest of its syntax tree
    unchanged: bool = False
    parent: str | None = None  # the candidate that this one revises
    outcome: Outcome | None = None  # None until it has been checked
    words: str | None = None  # what the user asked of this revision
    so_far: tuple[int, int] | None = None  # while slow tests run: how many have passed, of how many

    @property
    def passed(self) -> bool:
        return self.outcome is not None and self.outcome.verdict is Verdict.PASSED


class State(StrEnum):
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"


class Run(Value, frozen=True):
    id: str
    started: str  # ISO 8601, UTC
    root: str
    target: Target
    module: str  # the target's file as the run found it
    function: str  # the target's text in that file
    stub: bool
    request: Request
    n: int
    provider: str | None  # None where the replies came from a file
    format: Literal[1] = 1
    state: State = State.RUNNING
    activity: Activity | None = None
    tree: str | None = None  # the snapshot
    prompt: Prompt | None = None
    environment: Environment | None = None
    selection: Selection | None = None
    current: Outcome | None = None  # c0
    candidates: tuple[Candidate, ...] = ()
    agreement: Agreement | None = None
    recommended: str | None = None
    notices: tuple[str, ...] = ()  # things the user should know about how this run was made
    refused: tuple[tuple[str, str], ...] = ()  # candidate and check, for each confirmation that failed
    parent: str | None = None  # the run whose candidates this one checks again
    answers: tuple[Answer, ...] = ()  # all that led here, the earliest first
    comments: tuple[str, ...] = ()  # the `# audition:` comments at the function

    @property
    def instruction(self) -> str | None:
        """All that the user asked for in words."""
        return "\n".join(filter(None, (*self.comments, self.request.instruction))) or None

    @property
    def samples(self) -> tuple[Candidate, ...]:
        """The first round: the only candidates that are independent trials."""
        return tuple(candidate for candidate in self.candidates if candidate.parent is None)

    @property
    def passing(self) -> tuple[Candidate, ...]:
        return tuple(candidate for candidate in self.candidates if candidate.passed)

    def candidate(self, name: str) -> Candidate:
        for candidate in self.candidates:
            if candidate.id == name:
                return candidate
        raise Refusal(f"Run {self.id} has no candidate {name}. It has c1 to c{len(self.candidates)}.")
