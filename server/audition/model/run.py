"""One "generate and verify", or one review: what was asked, its candidates, and their results."""

import secrets
from enum import StrEnum

from audition.errors import Refusal
from audition.model import Value
from audition.model.agreement import Agreement, Answer, Coverage, Difference, Tried
from audition.model.checks import Environment, Outcome, Selection, Verdict
from audition.model.code import Dropped, FileEdit, Impact, Scope, Target
from audition.model.review import Baseline, Behaviour, Review
from audition.model.samples import Activity, Prompt, Reply
from audition.model.strength import Flaw, Strength
from audition.model.test_id import TestId

MAX_INTENT = 50_000  # characters
_MOST_IN_QUESTION = 3  # test functions. An attempt that fails more has broken something


class Request(Value, frozen=True):
    """What the user asked for, beyond the settings."""

    instruction: str | None = None
    examples: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    context: tuple[str, ...] = ()  # files to show the model, relative to the repository
    from_record: bool = False  # then a test that it names may have gone since, which is no mistake
    must_pass: tuple[str, ...] = ()  # tests, classes or files that count whether or not they reach a target
    tries: tuple[str, ...] = ()  # code on which the versions are to be compared as well
    agent: str | None = None  # the coding agent that asked; None for a person
    intent: str | None = None  # what the change is for: a bug report, a pull request's text, the user's request


class LearnedTest(Value, frozen=True):
    """A test that overruled a quick verdict on a target, and that counts for that target from then on."""

    test: str
    in_order: bool = False  # it showed the fault only after the tests that precede it


class Original(Value, frozen=True):
    """A target as the run found it."""

    target: Target
    text: str
    is_stub: bool


class Origin(Value, frozen=True):
    """Where a candidate came from. One that no model wrote has an empty reply."""

    reply: Reply = Reply()
    parent: str | None = None  # the candidate that this one revises
    words: str | None = None  # what the user asked of this revision
    agent: str | None = None  # the coding agent that asked for it; None for a person


class Candidate(Value, frozen=True):
    """One proposed change to the run's snapshot."""

    id: str
    origin: Origin
    edits: tuple[FileEdit, ...] = ()  # one for each target's file, and any others; none if the reply was unusable
    texts: tuple[str, ...] = ()  # each target's new text
    impact: Impact = Impact()
    program: str | None = None  # digest of its syntax trees
    dropped: tuple[Dropped, ...] = ()
    outcome: Outcome | None = None  # None until it has been checked
    so_far: tuple[int, int] | None = None  # while slow tests run: how many have passed, of how many
    review: Review | None = None
    tried: tuple[Tried, ...] = ()
    strength: Strength | None = None  # the recommended one has it, and in a strict review each that passes

    @property
    def passed(self) -> bool:
        return self.outcome is not None and self.outcome.verdict is Verdict.PASSED

    @property
    def is_judged(self) -> bool:
        """Whether its verdict is about its reply, and not about a failure of the model's server or of the machine."""
        return self.outcome is not None and self.outcome.verdict is not Verdict.ERROR

    @property
    def is_lost(self) -> bool:
        """Whether the request for it failed, so that there is no reply."""
        return self.origin.reply.error is not None

    @property
    def flaws(self) -> tuple[Flaw, ...]:
        """The waived ones too."""
        return self.strength.flaws if self.strength else ()

    @property
    def new_functions(self) -> list[Target]:
        """Only a review lists any."""
        functions = self.review.functions if self.review else ()
        return [function.target for function in functions if function.behaviour is Behaviour.NEW]

    @property
    def misses_the_intent(self) -> bool:
        """Whether some of the intent's code runs it, and it behaves like the base on all such code."""
        from_the_text = (each for each in self.tried if each.is_from_intent and not each.is_a_condition)
        telling = [each for each in from_the_text if each.is_like_current or not each.why_not]
        return bool(telling) and all(each.is_like_current for each in telling)

    @property
    def fails_the_models_test(self) -> bool:
        return any(each.is_a_test_of_the_intent and not each.holds for each in self.tried)

    @property
    def unchanged(self) -> bool:
        """Whether it only repeats the current code, but for comments and formatting."""
        return bool(self.edits) and self.impact == Impact()


class State(StrEnum):
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"


def checked_intent(text: str | None) -> str | None:
    if text and len(text) > MAX_INTENT:
        raise Refusal(f"The intent is {len(text):,} characters long. Cut it down to {MAX_INTENT:,}.")
    return (text or "").strip() or None


def new_run_id() -> str:
    return f"r-{secrets.token_hex(3)}"


class Run(Value, frozen=True):
    id: str
    started: str  # ISO 8601, UTC
    root: str
    originals: tuple[Original, ...]
    request: Request
    n: int
    provider: str | None  # None where the candidates were given
    scope: Scope = Scope.BODY
    state: State = State.RUNNING
    activity: Activity | None = None
    awaited: int = 0  # replies that the model has been asked for, and has not given yet
    tree: str | None = None  # the snapshot
    prompt: Prompt | None = None
    environment: Environment | None = None
    selection: Selection | None = None
    current: Outcome | None = None  # c0
    candidates: tuple[Candidate, ...] = ()
    agreement: Agreement | None = None
    recommended: str | None = None
    notices: tuple[str, ...] = ()  # things the user should know about how this run was made
    left_out: tuple[str, ...] = ()  # the checkout's files that scratch lacked: secrets, and large ignored data
    refused: tuple[tuple[str, str], ...] = ()  # candidate and check, for each confirmation that failed
    parent: str | None = None  # the run whose candidates this one checks again
    answers: tuple[Answer, ...] = ()  # all that led here, the earliest first
    comments: tuple[str, ...] = ()  # the `# audition:` comments at the targets
    baseline: Baseline | None = None  # only a review has one, and it has no targets
    coverage: tuple[Coverage, ...] = ()

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(original.target for original in self.originals)

    @property
    def target(self) -> Target:
        return self.originals[0].target

    @property
    def path(self) -> str:
        """The file whose folder decides the settings and the interpreter."""
        return self.baseline.path if self.baseline else self.target.path

    @property
    def is_review(self) -> bool:
        return self.baseline is not None

    @property
    def is_of_one_change(self) -> bool:
        return self.is_review and len(self.candidates) == 1

    @property
    def succeeded(self) -> bool:
        """Whether a review is clear, or a run has a candidate that passes."""
        return bool(self.clear if self.is_review else self.passing)

    @property
    def stub(self) -> bool:
        """Whether there is no current code to measure the candidates against."""
        return bool(self.originals) and all(original.is_stub for original in self.originals)

    @property
    def original_text(self) -> str:
        return "\n".join(original.text for original in self.originals)

    @property
    def instruction(self) -> str | None:
        """All that the user asked for in words."""
        return "\n".join(filter(None, (*self.comments, self.request.instruction))) or None

    @property
    def intent(self) -> str | None:
        return self.request.intent or (self.baseline.messages if self.baseline else None) or None

    @property
    def keeps_behaviour(self) -> bool:
        """Whether nobody asked for a change of behaviour, either in words or with a failing test."""
        return bool(self.current and self.current.verdict is Verdict.PASSED and not self.instruction)

    @property
    def samples(self) -> tuple[Candidate, ...]:
        """The first round: the only candidates that are independent trials."""
        return tuple(candidate for candidate in self.candidates if candidate.origin.parent is None)

    @property
    def is_complete(self) -> bool:
        """Whether every sample was drawn and judged. One that continues a cancelled run may still lack some."""
        return self.state is State.DONE and len(self.samples) == self.n

    @property
    def has_results(self) -> bool:
        return self.state is not State.RUNNING and any(candidate.is_judged for candidate in self.candidates)

    @property
    def requested_revisions(self) -> tuple[Candidate, ...]:
        """The revisions that the user last asked for, if nothing has been added since."""
        last = self.candidates[-1].origin if self.candidates else Origin()
        same = (c for c in self.candidates if (c.origin.parent, c.origin.words) == (last.parent, last.words))
        return tuple(same) if last.words else ()

    @property
    def passing(self) -> tuple[Candidate, ...]:
        return tuple(candidate for candidate in self.candidates if candidate.passed)

    def tests_in_question(self, candidate: Candidate) -> tuple[str, ...]:
        """The few old tests that alone fail an attempt. They may hold in place what the intent wants changed."""
        review, outcome = candidate.review, candidate.outcome
        if not (self.request.intent and self.n > 1 and review and outcome and outcome.verdict is Verdict.FAILED):
            return ()
        failing = {result.test for result in outcome.failures}
        functions = sorted({TestId.of(test).function for test in failing})
        return tuple(functions) if failing <= {*review.newly_failing} and len(functions) <= _MOST_IN_QUESTION else ()

    @property
    def flaws(self) -> list[Flaw]:
        return [flaw for candidate in self.candidates for flaw in candidate.flaws]

    @property
    def contenders(self) -> tuple[Candidate, ...]:
        """Those that are compared and ranked."""
        return (*self.passing, *filter(self.tests_in_question, self.candidates))

    @property
    def wider_scope(self) -> Scope | None:
        """The narrowest scope that would keep all that was dropped from the replies and that any scope can keep."""
        wanted = {dropped.scope for candidate in self.candidates for dropped in candidate.dropped}
        return next((scope for scope in reversed(Scope) if scope in wanted), None)

    @property
    def has_change(self) -> bool:
        """Whether a review found anything to review."""
        return any(c.edits or (c.review and c.review.left_out) for c in self.candidates)

    @property
    def clear(self) -> tuple[Candidate, ...]:
        """A review's candidates that need no decision."""
        strict = bool(self.baseline and self.baseline.request.strict)
        if not self.has_change:
            return self.candidates
        if self.state is not State.DONE:
            return ()
        sound = (c for c in self.passing if not strict or c.strength is None or c.strength.is_sound)
        return tuple(c for c in sound if c.review and c.review.is_clear(strict))

    def differences_of(self, candidate: Candidate) -> tuple[Difference, ...]:
        """From the base, the gravest first."""
        if candidate.review:
            return candidate.review.differences
        return self.agreement.differences.get(candidate.id, ()) if self.agreement else ()

    def candidate(self, name: str) -> Candidate:
        for candidate in self.candidates:
            if candidate.id == name:
                return candidate
        raise Refusal(f"Run {self.id} has no candidate {name}. It has c1 to c{len(self.candidates)}.")
