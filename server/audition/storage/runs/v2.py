"""Version 2 of the kept run, in which a candidate is a change to any files. A field added later needs a default."""

from typing import Literal

from audition.model import Value
from audition.storage.parts import EndingName, StoredEnvironment, StoredReply, StoredTarget, VerdictName
from audition.storage.runs.v1 import AnswerV1, CaseResultV1, CheckV1, DifferenceV1, PromptV1, RequestV1

ScopeName = Literal["body", "function", "file", "project"]


class RequestV2(RequestV1, frozen=True):
    must_pass: tuple[str, ...] = ()
    tries: tuple[str, ...] = ()
    agent: str | None = None


class AnswerV2(AnswerV1, frozen=True):
    agent: str | None = None


class OriginalV2(Value, frozen=True):
    target: StoredTarget
    text: str
    is_stub: bool


class ProblemV2(Value, frozen=True):
    code: str
    subject: str = ""
    detail: str = ""
    names: tuple[str, ...] = ()
    cause: "ProblemV2 | None" = None


class SelectionV2(Value, frozen=True):
    tests: tuple[str, ...]
    files: tuple[str, ...]
    collected: int
    unprobed: int
    excluded: tuple[str, ...]
    set_aside: dict[str, ProblemV2]


class OutcomeV2(Value, frozen=True):
    verdict: VerdictName
    problem: ProblemV2 | None
    results: tuple[CaseResultV1, ...]
    output: str
    untested: tuple[str, ...]
    unreached: tuple[StoredTarget, ...]
    seconds: float


class OriginV2(Value, frozen=True):
    reply: StoredReply
    parent: str | None
    words: str | None
    agent: str | None = None


class PackedEditV2(Value, frozen=True):
    """One file's new content, as the part of its old content that is replaced, which is mostly small."""

    path: str
    before: int | None  # a place in the run's `sources`; None for a new file
    start: int
    end: int
    text: bytes | None  # None for a file that is removed


class ImpactV2(Value, frozen=True):
    changed: tuple[StoredTarget, ...]
    added: tuple[StoredTarget, ...]
    removed: tuple[StoredTarget, ...]
    readers: tuple[StoredTarget, ...]
    extended: tuple[str, ...]
    rewritten: tuple[str, ...]
    imports: tuple[str, ...]
    test_files: tuple[str, ...]
    tests: tuple[StoredTarget, ...]
    other_files: tuple[str, ...]


class DroppedV2(Value, frozen=True):
    part: str
    path: str
    name: str
    scope: ScopeName | None


class CheckV2(CheckV1, frozen=True):
    file: str | None = None
    like: str | None = None
    case_module: str | None = None


class DisagreementV2(Value, frozen=True):
    call: str
    results: dict[str, str]
    checks: dict[str, CheckV2] = {}
    current: str | None = None


class UntestedStatementV2(Value, frozen=True):
    line: int
    text: str


class ReviewedFunctionV2(Value, frozen=True):
    target: StoredTarget
    behaviour: Literal["differs", "same", "partly compared", "not measured", "untested", "new", "removed"]
    line: int
    digest: str
    cause: Literal["code", "wording", "reads"]
    moved_from: str | None
    inputs: int
    calls: int
    obstacle: str | None
    limits: tuple[str, ...]
    differences: tuple[DisagreementV2, ...]
    is_indirect: bool
    shown_by: tuple[str, ...]
    caught_by: tuple[str, ...]
    untested: tuple[UntestedStatementV2, ...]
    gaps: tuple[str, ...] = ()


class TestChangeV2(Value, frozen=True):
    test: str
    change: Literal["edited", "skipped", "removed"]
    as_it_was: EndingName
    message: str
    hides_a_failure: bool


class ReviewV2(Value, frozen=True):
    source: str
    functions: tuple[ReviewedFunctionV2, ...]
    test_changes: tuple[TestChangeV2, ...]
    already_failing: tuple[str, ...]
    flaky: tuple[str, ...]
    failing_on_base: tuple[str, ...]
    on_others_tests: dict[str, tuple[int, int]]
    remarks: tuple[ProblemV2, ...]
    modes: dict[str, str]
    left_out: tuple[str, ...]
    unchecked: tuple[ProblemV2, ...] = ()


class AddedTestV2(Value, frozen=True):
    path: str
    function: str
    check: CheckV2


class ReviewRequestV2(Value, frozen=True):
    sources: tuple[str, ...]
    folder: str
    base: str | None
    strict: bool
    added_tests: tuple[AddedTestV2, ...]
    staged: bool = False
    since: str | None = None


class BaselineV2(Value, frozen=True):
    request: ReviewRequestV2
    commit: str
    head: str
    path: str


class CandidateV2(Value, frozen=True):
    id: str
    origin: OriginV2
    edits: tuple[PackedEditV2, ...]
    texts: tuple[str, ...]
    impact: ImpactV2
    program: str | None
    dropped: tuple[DroppedV2, ...]
    outcome: OutcomeV2 | None
    review: ReviewV2 | None = None


class TrialV2(Value, frozen=True):
    steps: tuple[str, ...]
    home: str
    in_test: bool


class AgreementV2(Value, frozen=True):
    groups: dict[str, tuple[str, ...]]
    inputs: int
    disagreements: tuple[DisagreementV2, ...] = ()
    differences: dict[str, tuple[DifferenceV1, ...]] = {}
    obstacle: str | None = None
    calls: int = 0
    limits: tuple[str, ...] = ()
    witnesses: tuple[TrialV2, ...] = ()
    gaps: tuple[str, ...] = ()


class RunV2(Value, frozen=True):
    format: Literal[2]
    id: str
    started: str
    root: str
    originals: tuple[OriginalV2, ...]
    request: RequestV2
    n: int
    provider: str | None
    scope: ScopeName
    state: Literal["running", "done", "cancelled"]
    tree: str | None
    prompt: PromptV1 | None
    environment: StoredEnvironment | None
    selection: SelectionV2 | None
    current: OutcomeV2 | None
    sources: tuple[bytes, ...]  # each file that a candidate edits, as the run found it
    candidates: tuple[CandidateV2, ...]
    agreement: AgreementV2 | None
    recommended: str | None
    notices: tuple[str, ...]
    left_out: tuple[str, ...]
    refused: tuple[tuple[str, str], ...]
    parent: str | None
    answers: tuple[AnswerV2, ...]
    comments: tuple[str, ...]
    baseline: BaselineV2 | None = None
