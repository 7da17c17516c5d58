"""From a confirmation to its record."""

from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

import msgspec

from audition import __version__
from audition.behaviour.ranking import REVIEW_RULE, RULE
from audition.errors import Refusal
from audition.model import now
from audition.model.agreement import Difference
from audition.model.review import Review
from audition.model.run import Candidate, Request, Run
from audition.model.test_id import TestId
from audition.python.changes.fingerprints import fingerprint
from audition.repo.git import SYMLINK
from audition.sampling.keys import hide_model_key
from audition.service.workspace import Workspace
from audition.storage.parts import StoredEnvironment
from audition.storage.record import compose, statement
from audition.storage.record.statement import (
    MAX_RECORD_BYTES,
    Checks,
    RecordedFunction,
    RecordedSuite,
    Statement,
    file_digest,
    to_line,
)
from audition.testing.confirming.confirm import Confirmation

_EARLIER_RUNS = 20


async def checks_of(
    workspace: Workspace,
    confirmation: Confirmation,
    request: Request,
    tree: str,
    changed: Collection[str],
    uncommitted: Collection[str],
) -> Checks:
    """`tree` holds exactly the files that the relevant tests ran on."""
    traced, plan_tests = confirmation.traced, (result.test for result in confirmation.outcome.results)
    entries = await workspace.pool.repo.entries(tree)
    # A link's blob holds only its name. The file that it leads to is listed if it was loaded under its own.
    tracked = {path for path, entry in entries.items() if entry.mode != SYMLINK} - workspace.extras.paths
    loaded = sorted(tracked & {*traced.loaded, *changed})
    paths = sorted(tracked & {*loaded, *uncommitted})
    contents = await workspace.pool.repo.files(tree, paths)
    # A source file may hold its own doctests. Those lie in the functions that ran, so the rest of it need not count.
    test_files = {TestId.of(test).file for test in plan_tests} - {*changed}

    conftests = {
        (folder / "conftest.py").as_posix()
        for path in test_files & entries.keys()
        for folder in PurePosixPath(path).parents
    }

    def ran_in(path: str) -> Collection[int] | None:
        return None if traced.ran is None or path in test_files else traced.ran.get(path, ())

    outcome, selection, suite = confirmation.outcome, confirmation.selection, confirmation.suite
    return Checks(
        verdict=outcome.verdict.value,
        rejected_by=outcome.check,
        tree=tree,
        uncommitted={path: file_digest(contents[path]) for path in paths if path in uncommitted},
        environment=msgspec.convert(workspace.project.environment, StoredEnvironment, from_attributes=True),
        tests={result.test: result.ending.value for result in outcome.results},
        chosen_by="control run: the tests that reach the function, or that fail when it raises",
        collected=selection.collected,
        unprobed=selection.unprobed,
        excluded=selection.excluded,
        set_aside=tuple(selection.set_aside),
        examples=request.examples,
        loaded={path: file_digest(contents[path]) for path in loaded},
        used={path: fingerprint(path, contents[path], ran_in(path)) for path in loaded},
        absent=tuple(sorted(conftests - entries.keys() - workspace.extras.paths - {*workspace.snapshot.paths})),
        must_pass=request.must_pass,
        suite=msgspec.convert(suite, RecordedSuite, from_attributes=True) if suite else None,
    )


def of_accept(
    workspace: Workspace,
    run: Run,
    candidate: Candidate,
    tree: str,
    functions: Sequence[RecordedFunction],
    checks: Checks,
    included: Sequence[str],
    is_reformatted: bool,
    agent: str | None,
) -> Statement:
    store, chosen, review = workspace.checkout.store, candidate.id, candidate.review or Review("")
    run = store.find(run.id) or run  # with the confirmations that have failed since it was read
    others = [entry.id for entry in store.entries() if entry.target in run.targets and entry.id != run.id]
    earlier = [found for name in reversed(others[:_EARLIER_RUNS]) if (found := store.find(name))]
    person, agents = compose.actions(run, earlier, chosen, included, agent)
    return statement.about(
        tree,
        functions,
        [edit.path for edit in candidate.edits],
        event="accept",
        created=now(),
        audition=__version__,
        checks=checks,
        generation=compose.generation(run),
        candidates=compose.attempts(run),
        choice=compose.choice(run, chosen, REVIEW_RULE if run.baseline else RULE, is_reformatted),
        earlier_runs=compose.earlier_runs(earlier),
        person=person,
        agents=agents,
        differences=compose.differences(review.differences),
        test_changes=compose.test_changes(review.test_changes),
        strength=compose.strength(candidate),
    )


def of_recheck(tree: str, function: RecordedFunction, checks: Checks, differences: Sequence[Difference]) -> Statement:
    return statement.about(
        tree,
        [function],
        [function.path],
        event="recheck",
        created=now(),
        audition=__version__,
        checks=checks,
        differences=compose.differences(differences),
    )


def as_line(workspace: Workspace, record: Statement) -> bytes:
    paths = {str(workspace.checkout.root): ".", str(Path.home()): "~"}
    line = to_line(record, {path: instead for path, instead in paths.items() if len(path) > 4})
    line = hide_model_key(line.decode(), workspace.project.settings).encode()
    if len(line) > MAX_RECORD_BYTES:  # nobody could read it back
        raise Refusal(f"The record would be over {MAX_RECORD_BYTES // 2**20} MB. Narrow the tests with `pytest_args`.")
    return line
