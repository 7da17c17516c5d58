"""Version 1 of the kept run, in which a candidate was one function's text. It is released, and must not change."""

from typing import Literal

from audition.model import Value
from audition.storage.parts import EndingName, StoredEnvironment, StoredReply, StoredTarget, VerdictName


class RequestV1(Value, frozen=True):
    instruction: str | None = None
    examples: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    from_record: bool = False


class MessageV1(Value, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class PromptV1(Value, frozen=True):
    messages: tuple[MessageV1, ...]
    context: dict[str, str] = {}
    prefill: str = ""
    reply_tokens: int = 0


class SelectionV1(Value, frozen=True):
    tests: tuple[str, ...]
    files: tuple[str, ...] = ()
    collected: int = 0
    unprobed: int = 0
    excluded: tuple[str, ...] = ()
    set_aside: dict[str, str] = {}


class CaseResultV1(Value, frozen=True):
    test: str
    ending: EndingName
    message: str = ""
    detail: str = ""


class OutcomeV1(Value, frozen=True):
    verdict: VerdictName
    check: str | None = None
    reason: str | None = None
    results: tuple[CaseResultV1, ...] = ()
    output: str = ""
    untested: tuple[str, ...] = ()
    seconds: float = 0


class ChangeV1(Value, frozen=True):
    function: str
    imports: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()


class CandidateV1(Value, frozen=True):
    id: str
    reply: StoredReply
    change: ChangeV1 | None = None
    program: str | None = None
    unchanged: bool = False
    parent: str | None = None
    outcome: OutcomeV1 | None = None
    words: str | None = None


class CheckV1(Value, frozen=True):
    body: str
    imports: tuple[str, ...] = ()


class DisagreementV1(Value, frozen=True):
    call: str
    results: dict[str, str]
    checks: dict[str, CheckV1] = {}


class DifferenceV1(Value, frozen=True):
    call: str
    current: str
    candidate: str


class AgreementV1(Value, frozen=True):
    groups: dict[str, tuple[str, ...]]
    inputs: int
    disagreements: tuple[DisagreementV1, ...] = ()
    differences: dict[str, tuple[DifferenceV1, ...]] = {}
    obstacle: str | None = None


class AnswerV1(Value, frozen=True):
    kind: Literal["group", "neither", "any", "example"]
    call: str
    result: str | None = None
    split: tuple[tuple[str, ...], ...] = ()


class RunV1(Value, frozen=True):
    id: str
    started: str
    root: str
    target: StoredTarget
    module: str  # the target's file as the run found it
    function: str  # the target's text in that file
    stub: bool
    request: RequestV1
    n: int
    provider: str | None
    format: Literal[1] = 1
    state: Literal["running", "done", "cancelled"] = "running"
    tree: str | None = None
    prompt: PromptV1 | None = None
    environment: StoredEnvironment | None = None
    selection: SelectionV1 | None = None
    current: OutcomeV1 | None = None
    candidates: tuple[CandidateV1, ...] = ()
    agreement: AgreementV1 | None = None
    recommended: str | None = None
    notices: tuple[str, ...] = ()
    refused: tuple[tuple[str, str], ...] = ()
    parent: str | None = None
    answers: tuple[AnswerV1, ...] = ()
    comments: tuple[str, ...] = ()
