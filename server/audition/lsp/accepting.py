"""Accept in an editor: ask what is still open, edit the buffers, and commit once they are saved."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import ahead, candidates
from audition.lsp.background import Job, Kind
from audition.lsp.buffers import Buffers, Saving
from audition.lsp.call import Call
from audition.lsp.client import Client
from audition.lsp.names import Name
from audition.model.problems import Blocked, Code, NeedsFiles
from audition.model.run import Run
from audition.present import commits, problems, reviews, words
from audition.present.escape import one_line
from audition.service.commits import accept as service
from audition.service.commits.accept import Accepted
from audition.service.commits.prepare import Acceptance
from audition.service.runs.circumstances import new_tests

_LONGEST_MATTER = 250  # VS Code cuts a message off at 1,000 characters, and three are named


def accept(call: Call) -> None:
    if not (run := call.settled_run()).has_change and run.is_review:
        raise Refusal("The review found no change, so there is nothing to commit.")
    call.session.start(_ask(call, run))


async def _ask(call: Call, run: Run) -> None:
    session, argument, background = call.session, call.argument, call.session.background
    await call.read_the_files()
    call.settled_run(same_as=run)
    if (named := call.named_candidate) is None:
        await _ask_which(call, run)
        return
    service.choose(run, named.id)  # any refusal comes before the search is given up
    background.drop(background.find(Kind.SEARCH, run.id))
    await background.until_stopped()  # it may have found a difference that is not yet on the screen
    run, name = call.settled_run(same_as=run), _name(run, named.id)
    undecided, message = commits.differences(run, run.candidate(named.id)), argument.message
    if argument.commit and undecided and not await _agrees_despite(session.client, name, undecided):
        return
    if argument.commit and run.is_review and message is None and session.client.is_extension:
        message = await session.client.ask("The commit's message, or nothing for one of Audition's.")
        if message is None:
            return
    await call.read_the_files()
    candidate = service.choose(run := call.settled_run(same_as=run), named.id)
    acceptance = Acceptance(
        run, candidate, argument.commit, with_tests=argument.with_new_tests, message=message or None
    )
    tests_the_same_tree = acceptance.commit and not acceptance.with_tests
    suite = background.find(Kind.SUITE, (run.id, named.id)) if tests_the_same_tree else None
    doing = f"Running the whole suite with {name}"
    session.work(call.state, lambda: _accept(call, acceptance, suite), doing, changes_files=True, sparing=suite)


async def _ask_which(call: Call, run: Run) -> None:
    if name := call.argument.candidate or (run.is_review and len(run.candidates) == 1 and run.candidates[0].id):
        listed = [service.choose(run, name)]
    elif not (listed := candidates.acceptable(run)):
        if run.is_review:
            raise Refusal("None of the reviewed changes passes its tests, so there is nothing to commit.")
        raise Refusal(f"{call.state.name} has no candidate to accept. Refine one, or generate again.")
    verb = "Commit" if call.argument.commit else "Apply"
    titles = {candidate.id: f"{verb} {candidates.with_its_files(run, candidate)}" for candidate in listed}
    question = f"{reviews.heading(run)}: commit what?" if run.is_review else f"Which candidate for {words.title(run)}?"
    await call.ask_which(Name.ACCEPT, question, titles)


async def _accept(call: Call, acceptance: Acceptance, early_suite: Job | None) -> None:
    session, state, run, candidate = call.session, call.state, acceptance.run, acceptance.candidate
    await session.background.until_ended(early_suite)
    if state.run and not state.run.candidate(candidate.id).passed:
        return  # the suite overruled it just now, and the user has been told
    await _save_what_is_committed(call, acceptance)
    try:
        accepted = await _with_needed_files(call, acceptance)
    except Blocked as refusal:
        if refusal.problem.code is not Code.OVERRULED:
            raise
        await ahead.overruled(call, run, refusal.problem)
        return
    if accepted is None:  # the user undid the change before saving
        return
    session.client.log(f"The text that {candidate.id} replaced is kept in {accepted.kept}")
    remarks, buttons = [*commits.differences(run, candidate), *commits.caveats(accepted)], []
    if not run.is_review and (others := [edit.path for edit in candidate.edits if edit.path != run.target.path]):
        remarks.insert(0, f"It also changed {', '.join(others)}.")
    if accepted.commit:
        if state.is_review:
            state.show(None)
        else:
            buttons.append(state.command(Name.SHOW_RECORD, "Show record"))
        await session.reloader.now()
    if accepted.commit or remarks or state.is_review:
        session.offer(" ".join((commits.headline(_name(run, candidate.id), accepted), *remarks)), buttons)


async def _save_what_is_committed(call: Call, acceptance: Acceptance) -> None:
    """Only what is on disk is committed. Where the editor cannot be asked to save, the accept refuses and says so."""
    session, paths = call.session, list[str]()
    checkout = await session.checkout(call.path)
    if call.state.is_review and not call.state.sources:
        paths = [edit.path for edit in acceptance.candidate.edits]
    elif acceptance.commit and acceptance.with_tests:
        paths = list((await new_tests(checkout, acceptance.run)).files)
    for path in paths:
        if path in checkout.unsaved and (document := session.documents.get(checkout.root / path)):
            await session.client.save(document.uri)


async def _with_needed_files(call: Call, acceptance: Acceptance) -> Accepted | None:
    """If the commit would need other uncommitted files to pass, ask whether to take them too."""
    try:
        return await _with_progress(call, acceptance)
    except NeedsFiles as needs:
        paths = needs.problem.names
        if set(paths) <= set(acceptance.include):
            raise
        question, button = problems.said(needs.problem), f"Commit {'it' if len(paths) == 1 else 'them'} too"
        if not await _agrees(call.session.client, question, button):
            raise asyncio.CancelledError from None
        return await _with_needed_files(call, dataclasses.replace(acceptance, include=(*acceptance.include, *paths)))


async def _with_progress(call: Call, acceptance: Acceptance) -> Accepted | None:
    session, state, label = call.session, call.state, f"Accept {_name(acceptance.run, acceptance.candidate.id)}"
    checkout, settings = await call.checkout_and_settings()
    async with session.progress(state, label) as say:

        @contextlib.contextmanager
        def awaiting_save() -> Iterator[None]:
            say("Save to commit")
            function = session.function_of(state)
            state.awaiting_save = function.text if function else ""
            try:
                yield
            finally:
                state.awaiting_save = None
            say("Committing")

        buffers = Buffers(session, checkout, label, Saving.WAIT if acceptance.commit else Saving.NEVER, awaiting_save)
        early = session.confirmations
        return await service.accept(checkout, acceptance, settings, buffers, early, lambda doing: say(doing.text))


def _name(run: Run, candidate: str) -> str:
    return "the changes" if run.baseline and not run.baseline.request.sources else candidate


async def _agrees_despite(client: Client, name: str, undecided: Sequence[str]) -> bool:
    matters = [one_line(matter.replace("`", ""), _LONGEST_MATTER).rstrip(".") for matter in undecided]
    return await _agrees(client, f"{words.some(matters, separator='. ')}. Commit {name} anyway?", "Commit anyway")


async def _agrees(client: Client, question: str, button: str) -> bool:
    buttons = ["Do not commit", button]  # some editors take the first on Enter
    if await client.confirm(question, buttons, types.MessageType.Warning) == buttons.index(button):
        return True
    client.log(f"Nothing was committed. The question was: {question}")
    return False
