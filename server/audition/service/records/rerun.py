"""Run a record's checks again, on the tree of the commit that carries it."""

from collections.abc import Sequence

from audition.model.code import Target
from audition.model.problems import Code, NoTests, Problem
from audition.model.test_id import TestId, missing_from
from audition.repo import blobs
from audition.repo.git import Entry, Repository, literal
from audition.service.checkout import Checkout
from audition.service.records.recheck import check_written_code
from audition.service.records.requests import request_from
from audition.service.workspace import open_workspace
from audition.settings import Settings
from audition.storage.record.statement import Statement, file_digest
from audition.testing.parsed_target import ParsedTarget


async def rerun(
    checkout: Checkout, record: Statement, tree: str, targets: Sequence[Target], path: str, settings: Settings
) -> Problem | None:
    """Why the checks do not pass now, or which of the record's tests could not be run. None if all is well."""
    repo, checks = checkout.repo, record.predicate.checks
    entries = await repo.entries(tree, *(target.path for target in targets)) if targets else {}
    contents = {path: await blobs.read(repo, entry.blob, path) for path, entry in entries.items()}
    parsed = [ParsedTarget.within(contents[target.path], target) for target in targets]
    found = {
        path: await _committed_since(repo, path, was)
        for path, was in checks.uncommitted.items()
        if path not in contents
    }
    async with open_workspace(checkout, path, settings) as workspace:
        with_tests = await workspace.tree_with(tree, {path: entry for path, entry in found.items() if entry})
        code = await workspace.revision(parsed, with_tests)
        try:
            checked = await check_written_code(workspace, code, parsed, request_from(record), list(checks.tests))
        except NoTests as refusal:
            lost = [path for path, entry in found.items() if not entry]
            return Problem(Code.RECORDED_TESTS_DID_NOT_RUN, names=tuple(lost)) if lost else refusal.problem
    outcome = checked.outcome
    missing = missing_from(checks.tests, {result.test for result in outcome.results})
    # A test of that name may have run. But if no commit has its recorded text, it was another test.
    never_committed = [test for test in checks.tests if found.get(TestId.of(test).file, True) is None]
    not_run = tuple(dict.fromkeys((*missing, *never_committed)))
    return outcome.problem or (Problem(Code.RECORDED_TESTS_DID_NOT_RUN, names=not_run) if not_run else None)


async def _committed_since(repo: Repository, path: str, wanted: str) -> Entry | None:
    """The version of a file with this digest, in whichever commit it went in later."""
    for commit in (await repo.text("rev-list", "--all", "--full-history", "--", literal(path))).split():
        entry = (await repo.entries(commit, path)).get(path)
        if entry and file_digest((await repo.contents([entry.blob]))[0]) == wanted:
            return entry
    return None
