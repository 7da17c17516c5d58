"""Accept a candidate: `prepare` changes nothing of the user's, and `finish` changes one function or nothing."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from audition import __version__
from audition.behaviour.ranking import RULE
from audition.errors import Refusal
from audition.model import digest, now
from audition.model.checks import Verdict
from audition.model.code import Change
from audition.model.run import Candidate, Run
from audition.platform.tasks import uninterrupted
from audition.python.extract import as_formatted
from audition.python.locate import read_module
from audition.python.splice import transplant
from audition.python.text import encode
from audition.repo import hooks, transaction
from audition.repo.transaction import FileEdit, Landing
from audition.service.bench import open_bench
from audition.service.checkout import Checkout, subject_in
from audition.service.commits.draft import Draft, with_change
from audition.service.commits.proof import Proof
from audition.service.confirm import as_line
from audition.settings import Settings
from audition.storage.record import compose, statement, trailers
from audition.storage.store import keep
from audition.testing.subject import Subject

_EARLIER_RUNS = 20


@dataclass(frozen=True)
class Acceptance:
    """What the user asked for."""

    run: Run
    candidate: Candidate
    commit: bool = True
    include: tuple[str, ...] = ()
    message: str | None = None
    applied: Change | None = None  # the candidate as it already stands in the file, after an editor saved it


@dataclass(frozen=True)
class Prepared:
    acceptance: Acceptance
    change: Change  # the candidate, as the hooks left it
    tests: int
    landing: Landing | None  # None if nothing is to be committed
    kept: Path  # where the replaced text can be had back
    notices: tuple[str, ...] = ()


def choose(run: Run, name: str | None) -> Candidate:
    """That candidate, or the recommended one. It must have passed."""
    if not (name := name or run.recommended):
        why = "those that passed only repeat the current function" if run.passing else "none passed"
        raise Refusal(f"Run {run.id} has no candidate to accept: {why}. See `audition show {run.id}`.")
    candidate = run.candidate(name)
    if not candidate.passed:
        reason = candidate.outcome.reason if candidate.outcome else "it is still being checked"
        raise Refusal(f"{name} did not pass: {reason}. Only a candidate that passed can be accepted.")
    if candidate.unchanged and candidate.change and candidate.change.function == run.function:
        raise Refusal(f"{name} is the current function, so there is nothing to accept.")
    return candidate


async def prepare(checkout: Checkout, acceptance: Acceptance, settings: Settings) -> Prepared:
    run, change = acceptance.run, acceptance.applied or acceptance.candidate.change
    assert change
    working = _as_the_run_found_it(checkout, acceptance)
    async with open_bench(checkout, run.target.path, settings) as bench:
        proof = Proof(bench, run, acceptance.candidate, working)
        if not acceptance.commit:
            return Prepared(
                acceptance, change, (await proof.in_checkout(change)).outcome.total, None, keep(run.function)
            )
        draft = await Draft.start(bench, working, acceptance.include, change.function)
        async with hooks.open_hooks(checkout.repo, bench.pool, list(bench.extras), bench.hook_variables) as hooked:
            change = await _through_pre_commit(hooked, draft, change)
            tree = await draft.tree(change)
            if draft.parent and tree == await checkout.repo.resolve(f"{draft.parent}^{{tree}}"):
                raise Refusal(f"HEAD already holds this version of {run.target.name}. Apply only, with --no-commit.")
            checks = await proof.for_commit(draft, change, tree)
            record = statement.about(tree, _predicate(checkout, acceptance, draft, change, checks))
            line = as_line(bench, record)
            message = await hooked.message(
                trailers.append(acceptance.message or _subject(run), trailers.write(record, line))
            )
        if digest(line) not in trailers.records(message):
            message = trailers.append(message, trailers.write(record, line))
        commit = await transaction.make_commit(checkout.repo, tree, draft.parent, message)
        ready = Landing(draft.branch, draft.parent, commit, line, draft.staged, await draft.restaged(change))
    whole = draft.committed.from_checkout and run.target.path not in acceptance.include
    notices = (f"{run.target.path} is new to git, so the whole file goes into the commit.",) if whole else ()
    return Prepared(acceptance, change, len(checks.tests), ready, keep(run.function), notices)


def edited(checkout: Checkout, prepared: Prepared) -> FileEdit:
    """The file as it is now, and with the candidate in it."""
    working = _as_the_run_found_it(checkout, prepared.acceptance)
    return FileEdit(working.module.path, checkout.content(working.module.path), with_change(working, prepared.change))


async def finish(checkout: Checkout, prepared: Prepared, edit: FileEdit | None) -> str | None:
    """Make the edit, unless an editor has saved it already, and commit. Returns the commit, if one was asked for."""
    run = prepared.acceptance.run
    checkout.store.archive(run)
    if prepared.landing is None:
        if edit:
            transaction.edit_file(checkout.root, edit)
        return None
    if edit is None and not checkout.holds(run.target, prepared.change.function):
        raise transaction.Moved(f"The saved {run.target.name} is not the text that was checked. Nothing was committed.")
    await uninterrupted(transaction.land(checkout.repo, replace(prepared.landing, edit=edit)))
    await hooks.post_commit(checkout.repo)
    return prepared.landing.commit


async def uncommitted_tests(checkout: Checkout, run: Run) -> tuple[str, ...]:
    """The files of the run's relevant tests that differ from HEAD."""
    files = {test.partition("::")[0] for test in run.selection.tests} if run.selection else set()
    return tuple(sorted(await checkout.repo.differing(files - {run.target.path, "example"})))


def _as_the_run_found_it(checkout: Checkout, acceptance: Acceptance) -> Subject:
    run = acceptance.run
    working = checkout.subject(run.target)
    if acceptance.applied and working.function.text == acceptance.applied.function:
        before = transplant(read_module(run.target.path, run.module), run.target.name, working.module)
        return subject_in(encode(before.text, like=working.content), run.target)
    if working.function.text != run.function:
        done = any(c.change and c.change.function == working.function.text for c in run.candidates)
        what = "already holds one of its candidates" if done else "has been edited since"
        raise Refusal(f"Run {run.id} is out of date: {run.target} {what}. Generate again to replace it.")
    return working


async def _through_pre_commit(hooked: hooks.Hooks, draft: Draft, change: Change) -> Change:
    """If a formatter changes the candidate, take its text and try once more."""
    target = draft.committed.subject
    for may_retry in (True, False):
        if (ran := await hooked.pre_commit(await draft.tree(change), draft.path)) is None:
            break
        ended, content = ran
        formatted = change
        with contextlib.suppress(Refusal):
            formatted = as_formatted(change, subject_in(content, target.target).module, target.function.name)
        if formatted != change and may_retry:
            change = formatted
        elif ended.code:
            raise hooks.refusal("pre-commit", ended)
        elif formatted != change:
            raise Refusal(
                "The pre-commit hook changes the function every time that it runs. Apply only, with --no-commit."
            )
        else:
            break
    return change


def _predicate(
    checkout: Checkout, acceptance: Acceptance, draft: Draft, change: Change, checks: statement.Checks
) -> statement.Predicate:
    store, chosen = checkout.store, acceptance.candidate
    run = store.find(acceptance.run.id) or acceptance.run
    others = [entry.id for entry in store.entries() if entry.target == run.target and entry.id != run.id]
    earlier = [found for name in reversed(others[:_EARLIER_RUNS]) if (found := store.find(name))]
    replaced, agreement = draft.committed.own_text, run.agreement
    return statement.Predicate(
        event="accept",
        created=now(),
        audition=__version__,
        function=statement.Function(
            run.target.path, run.target.name, digest(change.function), replaced and digest(replaced)
        ),
        checks=checks,
        generation=compose.generation(run),
        candidates=compose.attempts(run),
        choice=statement.Choice(
            accepted=chosen.id,
            recommended=run.recommended,
            rule=RULE,
            groups=agreement.groups if agreement else {},
            inputs_compared=agreement.inputs if agreement else 0,
            reformatted=change != chosen.change,
        ),
        earlier_runs=compose.earlier_runs(earlier),
        person=tuple(compose.actions(run, earlier, chosen.id, acceptance.include)),
    )


def _subject(run: Run) -> str:
    is_broken = run.current is not None and run.current.verdict is not Verdict.PASSED
    return f"{'Implement' if run.stub else 'Fix' if is_broken else 'Rewrite'} {run.target.name}"
