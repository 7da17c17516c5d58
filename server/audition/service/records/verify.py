"""Hold commits against their records."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from audition.errors import Refusal
from audition.model import digest
from audition.model.problems import Code, Problem
from audition.repo import notes
from audition.repo.git import Repository
from audition.service.checkout import Checkout
from audition.service.records.index import function_at
from audition.service.records.rerun import rerun
from audition.settings import Settings
from audition.storage.record import trailers
from audition.storage.record.statement import RecordedFunction, Statement, from_line


class Status(StrEnum):
    """From best to worst."""

    VERIFIED = "verified"
    REBASED = "rebased"
    CHANGED = "changed"
    FAILED = "failed"
    MISSING = "missing"
    NONE = "none"


@dataclass(frozen=True)
class RecordFinding:
    status: Status
    record: Statement | None = None
    problem: Problem | None = None


@dataclass(frozen=True)
class Verification:
    commit: str
    subject: str
    findings: tuple[RecordFinding, ...]  # a squash can hold several accepts

    @property
    def status(self) -> Status:
        return max((finding.status for finding in self.findings), key=list(Status).index, default=Status.NONE)


async def lacking_a_record(checkout: Checkout, verified: Sequence[Verification]) -> list[str]:
    """The commits that change Python code, and claim no record. A merge counts as changing nothing."""
    changed = ("diff-tree", "-r", "--root", "--no-commit-id", "--name-only")
    bare = (checked.commit for checked in verified if checked.status is Status.NONE)
    return [commit for commit in bare if await checkout.repo.fields(*changed, commit, "--", "*.py")]


def is_range(revisions: str) -> bool:
    return ".." in revisions or revisions.endswith("^!")


async def verify(
    checkout: Checkout, revisions: str, settings_for: Callable[[str], Settings] | None
) -> list[Verification]:
    """With `settings_for`, the checks run again under the user's own settings: a record chooses no command."""
    by_digest, verified = _ByDigest(checkout.repo), []
    for commit, tree, message in await _commits(checkout.repo, revisions):
        found = [await by_digest.find(name, commit) for name in trailers.records(message)]
        records = [(record, await _intact(checkout.repo, record, tree)) for record in found if record]
        # Where a squash holds two accepts of one function, the one that names its final text decides.
        final = {function.target for _, intact in records for function in intact}
        findings = []
        for record, intact in records:
            functions = record.predicate.functions
            if any(function.target not in final for function in functions):
                findings.append(RecordFinding(Status.CHANGED, record))
            elif intact or not functions:
                findings.append(await _finding(checkout, record, intact, tree, message, settings_for))
        backed = {trailers.one_line(str(f.target)) for record, _ in records for f in record.predicate.functions}
        if None in found or {target for target, _ in trailers.functions(message)} - backed:
            findings.append(RecordFinding(Status.MISSING))
        verified.append(Verification(commit, message.partition("\n")[0], tuple(findings)))
    return verified


class _ByDigest:
    """Finds a record by its digest, since an amend or a rebase leaves notes behind or copies them onto other code."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._all: dict[str, bytes] | None = None

    async def find(self, name: str, commit: str) -> Statement | None:
        lines = self._all or {digest(line): line for line in await notes.read(self._repo, commit)}
        if name not in lines and self._all is None:
            lines = self._all = {digest(line): line for _, line in await notes.read_all(self._repo)}
        return from_line(lines[name]) if name in lines else None


async def _commits(repo: Repository, revisions: str) -> list[list[str]]:
    limit = () if is_range(revisions) else ("--no-walk",)
    flags = ("-z", "--no-show-signature", "--no-notes", "--format=%H %T %B", *limit)
    answer = await repo.attempt("log", *flags, "--end-of-options", revisions, "--")
    if answer.code or not (answer.stdout or is_range(revisions)):
        raise Refusal(f"git knows no commit or range `{revisions}`. Give one such as HEAD or main..HEAD.")
    return [row.split(" ", 2) for row in os.fsdecode(answer.stdout).split("\0")[:-1]]


async def _intact(repo: Repository, record: Statement, tree: str) -> list[RecordedFunction]:
    """The record's functions that this tree has with the recorded text."""
    found = [(recorded, await function_at(repo, tree, recorded.target)) for recorded in record.predicate.functions]
    return [recorded for recorded, function in found if function and function.digest == recorded.sha256]


async def _finding(
    checkout: Checkout,
    record: Statement,
    intact: Sequence[RecordedFunction],
    tree: str,
    message: str,
    settings_for: Callable[[str], Settings] | None,
) -> RecordFinding:
    if not {(trailers.one_line(str(f.target)), f.sha256) for f in intact} <= trailers.functions(message):
        return RecordFinding(Status.CHANGED, record, Problem(Code.TRAILER_DISAGREES))
    if not record.predicate.checks.is_a_pass:
        return RecordFinding(Status.FAILED, record, Problem(Code.RECORD_IS_NO_PASS))
    targets = [function.target for function in intact]
    path = targets[0].path if targets else record.predicate.files[0]
    if settings_for and (problem := await rerun(checkout, record, tree, targets, path, settings_for(path))):
        return RecordFinding(Status.FAILED, record, problem)
    return RecordFinding(Status.VERIFIED if record.tree == tree else Status.REBASED, record)
