"""Hold commits against their records."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from audition.errors import Refusal
from audition.model import digest
from audition.model.code import Change, Target
from audition.repo import blobs, notes
from audition.repo.git import Repository
from audition.service.bench import open_bench
from audition.service.checkout import Checkout, subject_in
from audition.service.confirm import confirm
from audition.service.records.recheck import request_from
from audition.settings import Settings
from audition.storage.record import trailers
from audition.storage.record.statement import Statement, from_line
from audition.testing.finding.relevance import NoTests
from audition.testing.subject import Subject


class Status(StrEnum):
    """From best to worst."""

    VERIFIED = "verified"
    REBASED = "rebased"
    CHANGED = "changed"
    FAILED = "failed"
    MISSING = "missing"
    NONE = "none"


@dataclass(frozen=True)
class Finding:
    status: Status
    record: Statement | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Verification:
    commit: str
    subject: str
    findings: tuple[Finding, ...]  # a squash can hold several accepts

    @property
    def status(self) -> Status:
        return max((finding.status for finding in self.findings), key=list(Status).index, default=Status.NONE)


def is_range(revisions: str) -> bool:
    return ".." in revisions or revisions.endswith("^!")


async def verify(checkout: Checkout, revisions: str, rerun: Callable[[str], Settings] | None) -> list[Verification]:
    """`rerun` gives the user's own settings for a path. Nothing in a record chooses a command or an option."""
    repo, shelf, verified = checkout.repo, Shelf(checkout.repo), []
    for commit, tree, message in await _commits(repo, revisions):
        findings: dict[str, Finding] = {}
        for name in trailers.records(message):
            record = await shelf.find(name, commit)
            finding = await _compare(checkout, record, tree, message, rerun) if record else Finding(Status.MISSING)
            # Where a squash holds two accepts of one function, the one that names its final text decides.
            key = record.target if record else name
            findings[key] = min(finding, findings.get(key, finding), key=lambda f: f.status is Status.CHANGED)
        unbacked = {target for target, _ in trailers.functions(message)} - set(map(trailers.one_line, findings))
        if unbacked and all(finding.record for finding in findings.values()):
            findings[""] = Finding(Status.MISSING)
        verified.append(Verification(commit, message.partition("\n")[0], tuple(findings.values())))
    return verified


class Shelf:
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


async def _compare(
    checkout: Checkout, record: Statement, tree: str, message: str, rerun: Callable[[str], Settings] | None
) -> Finding:
    function = record.predicate.function
    subject = await _subject_at(checkout.repo, tree, Target(function.path, function.name))
    if subject is None or subject.function.digest != function.sha256:
        return Finding(Status.CHANGED, record)
    if (trailers.one_line(record.target), function.sha256) not in trailers.functions(message):
        return Finding(Status.CHANGED, record, "the trailer names another function than its record does")
    if not record.is_a_pass:
        return Finding(Status.FAILED, record, "its record is not of a pass")
    if rerun and (reason := await _rerun(checkout, record, tree, subject, rerun(function.path))):
        return Finding(Status.FAILED, record, reason)
    return Finding(Status.VERIFIED if record.tree == tree else Status.REBASED, record)


async def _subject_at(repo: Repository, tree: str, target: Target) -> Subject | None:
    with contextlib.suppress(Refusal, KeyError):
        entry = (await repo.entries(tree, target.path))[target.path]
        return subject_in(await blobs.read(repo, entry.blob, target.path), target, on_trial=True)
    return None


async def _rerun(checkout: Checkout, record: Statement, tree: str, subject: Subject, settings: Settings) -> str | None:
    """Why the checks no longer pass, if they do not."""
    async with open_bench(checkout, subject.module.path, settings) as bench:
        try:
            confirmation = await confirm(bench, tree, subject, Change(subject.function.text), request_from(record))
        except NoTests as refusal:
            return str(refusal)
    return None if confirmation.passed else confirmation.outcome.reason
