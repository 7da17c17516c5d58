"""Version 1 of the record. It is a stored format: docs/record.schema.json is generated from these types."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from audition.model import Value, digest
from audition.model.checks import Ending, Environment, Verdict

MAX_RECORD_BYTES = 16 * 2**20
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}$")]
GitId = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
# Records come from other people, so a path in one must stay inside the repository.
RelativePath = Annotated[str, Meta(pattern=r"^(?!/)(?!([\s\S]*/)?\.\.(/|$))[^\x00]+$")]
Time = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$")]


class Function(Value, frozen=True):
    path: RelativePath
    name: str
    sha256: Sha256
    replaced: Sha256 | None = None  # its text in the parent commit


class Checks(Value, frozen=True):
    """The cold run that this record vouches for."""

    verdict: Verdict
    rejected_by: str | None
    tree: GitId  # the subject's tree, with any uncommitted tests laid over it
    uncommitted: dict[RelativePath, Sha256]
    environment: Environment
    tests: dict[str, Ending]
    chosen_by: str
    collected: int
    unprobed: int
    excluded: tuple[str, ...]
    set_aside: tuple[str, ...]
    examples: tuple[str, ...]
    loaded: dict[RelativePath, Sha256]  # over each file's bytes, with CRLF read as LF

    @property
    def passed(self) -> int:
        return sum(ending is Ending.PASSED for ending in self.tests.values())


class Attempt(Value, frozen=True):
    id: str
    verdict: Verdict
    rejected_by: str | None
    passed: int
    total: int
    sha256: Sha256 | None  # of the function's text
    reply: Sha256
    parent: str | None
    model: str | None
    settings: dict[str, float | int | str]
    input_tokens: int
    output_tokens: int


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


class EarlierRun(Value, frozen=True):
    generation: Generation
    candidates: tuple[Attempt, ...]


class Choice(Value, frozen=True):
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


class Predicate(Value, frozen=True):
    event: Literal["accept", "recheck"]
    created: Time
    audition: str
    function: Function
    checks: Checks
    generation: Generation | None = None
    candidates: tuple[Attempt, ...] = ()
    choice: Choice | None = None
    earlier_runs: tuple[EarlierRun, ...] = ()
    person: tuple[Action, ...] = ()


class Subject(Value, frozen=True):
    name: str
    digest: dict[str, str]


class Statement(Value, frozen=True, rename={"type": "_type", "predicate_type": "predicateType"}):
    """An in-toto Statement."""

    type: Literal["https://in-toto.io/Statement/v1"]
    subject: Annotated[tuple[Subject, ...], Meta(min_length=1)]
    predicate_type: Literal["urn:audition:record:v1"]
    predicate: Predicate

    @property
    def target(self) -> str:
        return f"{self.predicate.function.path}::{self.predicate.function.name}"

    @property
    def tree(self) -> str | None:
        return next((subject.digest["gitTree"] for subject in self.subject if "gitTree" in subject.digest), None)

    @property
    def is_a_pass(self) -> bool:
        checks = self.predicate.checks
        return checks.verdict is Verdict.PASSED and 0 < checks.passed == len(checks.tests)


def about(tree: str, predicate: Predicate) -> Statement:
    function = predicate.function
    subjects = (
        Subject("tree", {"gitTree": tree}),
        Subject(f"{function.path}::{function.name}", {"sha256": function.sha256}),
    )
    return Statement("https://in-toto.io/Statement/v1", subjects, "urn:audition:record:v1", predicate)


def to_line(statement: Statement, private: Mapping[str, str]) -> bytes:
    """One line of JSON. Notes get pushed, so each `private` text, and any password in a URL, is replaced."""
    line = msgspec.json.encode(statement).decode()
    for text, instead in private.items():
        line = re.sub(rf"(?<![\w./-]){re.escape(msgspec.json.encode(text).decode()[1:-1])}(?![\w-])", instead, line)
    return re.sub(r"(://[^\s/:@\"\\]+):[^\s/@\"\\]+@", r"\1:***@", line).encode()


def from_line(line: bytes) -> Statement | None:
    """None for anything that is not a valid record."""
    try:
        return msgspec.json.decode(line, type=Statement) if len(line) <= MAX_RECORD_BYTES else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def file_digest(content: bytes) -> str:
    return digest(content.replace(b"\r\n", b"\n"))
