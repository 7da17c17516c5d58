"""The record: version 2 is written. Version 1, of one function, is read and verified as it is.

It is a stored format, so a field may only be added, with a default. docs/record.schema.json is generated from here.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta

from audition.model import Value, digest
from audition.model.code import Target
from audition.storage.parts import EndingName, StoredEnvironment, VerdictName

MAX_RECORD_BYTES = 16 * 2**20
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}$")]
GitId = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
# Records come from other people, so a path in one must stay inside the repository.
RelativePath = Annotated[str, Meta(pattern=r"^(?!/)(?!([\s\S]*/)?\.\.(/|$))[^\x00]+$")]
Time = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$")]


class RecordedFunction(Value, frozen=True):
    path: RelativePath
    name: str
    sha256: Sha256
    replaced: Sha256 | None = None  # its text in the parent commit
    tested: bool = True  # False if the commit changed it along with others, and no test ran it

    @property
    def target(self) -> Target:
        return Target(self.path, self.name)


class RecordedSuite(Value, frozen=True):
    """The project's other tests, when its whole suite ran on the commit's tree."""

    ran: int
    not_run: int
    already_failing: tuple[str, ...]
    flaky: tuple[str, ...]
    excluded: tuple[str, ...]
    skipped: int = 0


class Checks(Value, frozen=True):
    """The cold run that this record vouches for."""

    verdict: VerdictName
    rejected_by: str | None
    tree: GitId  # the subject's tree, with any uncommitted tests laid over it
    uncommitted: dict[RelativePath, Sha256]
    environment: StoredEnvironment
    tests: dict[str, EndingName]
    chosen_by: str
    collected: int
    unprobed: int
    excluded: tuple[str, ...]
    set_aside: tuple[str, ...]
    examples: tuple[str, ...]
    loaded: dict[RelativePath, Sha256]  # over each file's bytes, with CRLF read as LF
    used: dict[RelativePath, dict[str, str]] | None = None  # digests of the parts of those files that the tests used
    absent: tuple[RelativePath, ...] = ()  # each conftest.py that would have applied to the tests, had it existed
    must_pass: tuple[str, ...] = ()
    suite: RecordedSuite | None = None

    @property
    def passed(self) -> int:
        return sum(ending == "passed" for ending in self.tests.values())

    @property
    def is_a_pass(self) -> bool:
        return self.verdict == "passed" and 0 < self.passed == len(self.tests)


class RecordedAttempt(Value, frozen=True):
    id: str
    verdict: VerdictName
    rejected_by: str | None
    passed: int
    total: int
    sha256: Sha256 | None  # of the first target's text
    reply: Sha256
    parent: str | None
    model: str | None
    settings: dict[str, float | int | str]
    input_tokens: int
    output_tokens: int
    source: str | None = None  # in a review: the working tree, a revision, or the name of a folder or a patch


class Generation(Value, frozen=True):
    run: str
    started: Time
    snapshot: GitId | None
    provider: str | None
    samples: int
    instruction: str | None
    prompt: Sha256 | None
    context: dict[RelativePath, Sha256]
    failed_confirmations: tuple[tuple[str, str], ...]  # candidate, and the check that rejected it
    scope: str = "body"


class EarlierRun(Value, frozen=True):
    generation: Generation
    candidates: tuple[RecordedAttempt, ...]


class RecordedChoice(Value, frozen=True):
    accepted: str
    recommended: str | None
    rule: str
    groups: dict[str, tuple[str, ...]]
    inputs_compared: int
    reformatted: bool  # a hook or the editor changed the text, and the checks ran on the result


class Action(Value, frozen=True):
    """Something that a person did."""

    did: str
    what: str


class AgentAction(Value, frozen=True):
    """Something that a coding agent did. Its name is the one that it gave."""

    agent: str
    did: str
    what: str


class RecordedDifference(Value, frozen=True):
    """A call on which a function behaves otherwise than it did: on a review's base, or in its last record."""

    function: str
    call: str
    before: str
    after: str
    shown_by: tuple[str, ...]
    kind: str | None = None
    cause: str | None = None  # the changed line, as `path:line`
    waived: bool = False  # someone said that it does not matter. `person` or `agents` says who


class RecordedTestChange(Value, frozen=True):
    test: str
    change: Literal["edited", "skipped", "removed"]
    as_it_was: EndingName


class RecordedFlaw(Value, frozen=True):
    kind: str
    function: str
    code: str  # its line, or the parameter's name
    mutant: str  # for a mistake that the tests would not notice, that line with the mistake
    waived: bool


class RecordedStrength(Value, frozen=True):
    """How the accepted candidate's mutants fared, and what was found in its new code."""

    made: int
    tried: int
    noticed: int
    missed: int
    flaws: tuple[RecordedFlaw, ...]


class _Predicate(Value, frozen=True, kw_only=True):
    event: Literal["accept", "recheck"]
    created: Time
    audition: str
    checks: Checks
    generation: Generation | None = None
    candidates: tuple[RecordedAttempt, ...] = ()
    choice: RecordedChoice | None = None
    earlier_runs: tuple[EarlierRun, ...] = ()
    person: tuple[Action, ...] = ()
    differences: tuple[RecordedDifference, ...] = ()
    test_changes: tuple[RecordedTestChange, ...] = ()
    agents: tuple[AgentAction, ...] = ()
    strength: RecordedStrength | None = None


class PredicateV1(_Predicate, frozen=True, kw_only=True):
    function: RecordedFunction

    @property
    def functions(self) -> tuple[RecordedFunction, ...]:
        return (self.function,)

    @property
    def files(self) -> tuple[str, ...]:
        return (self.function.path,)


class PredicateV2(_Predicate, frozen=True, kw_only=True):
    functions: tuple[RecordedFunction, ...]
    files: Annotated[tuple[RelativePath, ...], Meta(min_length=1)]  # all that the candidate changed


class Subject(Value, frozen=True):
    name: str
    digest: dict[str, str]


class _Statement(Value, frozen=True, rename={"type": "_type"}, tag_field="predicateType"):
    type: Literal["https://in-toto.io/Statement/v1"]
    subject: Annotated[tuple[Subject, ...], Meta(min_length=1)]

    @property
    def tree(self) -> str | None:
        return next((subject.digest["gitTree"] for subject in self.subject if "gitTree" in subject.digest), None)


class StatementV1(_Statement, frozen=True, tag="urn:audition:record:v1"):
    """An in-toto Statement about a commit of one function."""

    predicate: PredicateV1


class StatementV2(_Statement, frozen=True, tag="urn:audition:record:v2"):
    """An in-toto Statement about a commit."""

    predicate: PredicateV2


Statement = StatementV1 | StatementV2
_decoder = msgspec.json.Decoder(Statement)


def about(tree: str, functions: Sequence[RecordedFunction], files: Sequence[str], **evidence: Any) -> Statement:
    """`evidence` has the predicate's other fields."""
    kind: Final = "https://in-toto.io/Statement/v1"
    named = (Subject(str(function.target), {"sha256": function.sha256}) for function in functions)
    subjects = (Subject("tree", {"gitTree": tree}), *named)
    return StatementV2(kind, subjects, PredicateV2(functions=tuple(functions), files=tuple(files), **evidence))


def to_line(statement: Statement, private: Mapping[str, str]) -> bytes:
    """One line of JSON. Notes get pushed, so each `private` text, and any password in a URL, is replaced."""
    line = msgspec.json.encode(statement).decode()
    for text, instead in private.items():
        line = re.sub(rf"(?<![\w./-]){re.escape(msgspec.json.encode(text).decode()[1:-1])}(?![\w-])", instead, line)
    return re.sub(r"(://[^\s/:@\"\\]+):[^\s/@\"\\]+@", r"\1:***@", line).encode()


def from_line(line: bytes) -> Statement | None:
    """None for anything that is not a valid record."""
    try:
        record: Statement | None = _decoder.decode(line) if len(line) <= MAX_RECORD_BYTES else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return record


def file_digest(content: bytes) -> str:
    return digest(content.replace(b"\r\n", b"\n"))
