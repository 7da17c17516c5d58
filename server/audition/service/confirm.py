"""Check one exact text on one exact tree, from the start and in a cold process. Records rest on this alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from audition.errors import Refusal
from audition.model.checks import Outcome, Selection, Verdict
from audition.model.code import Change
from audition.model.run import Request
from audition.service import history
from audition.service.bench import Bench
from audition.storage.record import compose
from audition.storage.record.statement import MAX_RECORD_BYTES, Checks, Statement, file_digest, to_line
from audition.testing.subject import Subject


@dataclass(frozen=True)
class Confirmation:
    outcome: Outcome
    selection: Selection
    loaded: frozenset[str]

    @property
    def passed(self) -> bool:
        return self.outcome.verdict is Verdict.PASSED


async def confirm(bench: Bench, tree: str, subject: Subject, change: Change, request: Request) -> Confirmation:
    checker = await bench.checker(tree, subject, request, cold=True)
    outcome = await history.check(bench.checkout.store, checker, change)
    return Confirmation(outcome, checker.plan.selection, frozenset({*checker.loaded, subject.module.path}))


async def as_checks(
    bench: Bench, confirmation: Confirmation, request: Request, tree: str, laid_over: Sequence[str] = ()
) -> Checks:
    """`tree` holds exactly the files that were checked."""
    files = await bench.pool.repo.entries(tree)
    paths = sorted(path for path in {*confirmation.loaded, *laid_over} if path in files and path not in bench.extras)
    contents = await bench.pool.repo.contents([files[path].blob for path in paths])
    # A link's blob holds only its name. The file that it leads to is listed if it was loaded under its own.
    digests = {
        path: file_digest(text) for path, text in zip(paths, contents, strict=True) if files[path].mode != "120000"
    }
    loaded = {path: digest for path, digest in digests.items() if path in confirmation.loaded}
    uncommitted = {path: digest for path, digest in digests.items() if path in laid_over}
    environment = bench.project.environment
    return compose.checks(confirmation.outcome, confirmation.selection, environment, request, tree, loaded, uncommitted)


def as_line(bench: Bench, statement: Statement) -> bytes:
    key = bench.project.settings.api_key
    private = {str(bench.checkout.root): ".", str(Path.home()): "~", key.value if key else "": "[key]"}
    line = to_line(statement, {text: instead for text, instead in private.items() if len(text) > 4})
    if len(line) > MAX_RECORD_BYTES:  # nobody could read it back
        raise Refusal(f"The record would be over {MAX_RECORD_BYTES // 2**20} MB. Narrow the tests with `pytest_args`.")
    return line
