"""Accept in an editor: the buffers are edited, and the commit follows their save."""

import contextlib
from collections.abc import Iterator

from audition.errors import Refusal
from audition.lsp import candidates, confirming, consent
from audition.lsp.call import Call
from audition.lsp.committing import Committing
from audition.lsp.names import Name
from audition.model.problems import Blocked, Code
from audition.model.run import Run
from audition.present import commits, words
from audition.service.commits import accept as service
from audition.service.commits.prepare import Acceptance
from audition.service.runs.circumstances import new_tests


def accept(call: Call) -> None:
    run, argument = call.run, call.argument
    call.require_idle()
    if (named := call.named_candidate) is None:
        _ask_which(call)
        return
    acceptance = Acceptance(run, service.choose(run, named.id), argument.commit, with_tests=argument.with_new_tests)
    call.session.start(_accept(call, acceptance), call.state, f"Accepting {named.id}")


def _ask_which(call: Call) -> None:
    run, name = call.run, call.argument.candidate
    listed = [service.choose(run, name)] if name else list(filter(candidates.is_acceptable, candidates.distinct(run)))
    if not listed:
        raise Refusal(f"{call.state.name} has no candidate to accept. Refine one, or generate again.")
    verb, commands = "Commit" if call.argument.commit else "Apply", []
    for candidate in listed:
        files = words.some([edit.path for edit in candidate.edits])
        title = f"{verb} {candidates.with_its_standing(run, candidate)}: {words.result_of(candidate)}, changes {files}"
        commands.append(call.for_candidate(Name.ACCEPT, title, candidate))
    call.session.start(consent.choose_among(call.session, f"Which candidate for {words.title(run)}?", commands))


async def _accept(call: Call, acceptance: Acceptance) -> None:
    session, run, name = call.session, acceptance.run, acceptance.candidate.id
    undecided = await _unasked_differences(call, acceptance)
    if acceptance.commit and undecided:
        call.state.doing.become(f"Asking whether to commit {name}")
        if not await consent.agrees_to_commit(session.client, name, undecided):
            return
    call.state.doing.become(f"Running the whole suite with {name}")
    if not acceptance.commit or acceptance.with_tests:
        session.background.cancel()  # it is testing another tree than this accept will
    call.state.is_waiting_for_suite = True
    try:
        await session.background.settle(run.id, name)
    finally:
        call.state.is_waiting_for_suite = False
    if call.state.run and not call.state.run.candidate(name).passed:
        return  # the suite overruled it just now, and the user has been told
    if acceptance.commit and acceptance.with_tests:
        await _save_the_new_tests(call, run)
    committing = Committing(
        session, call.state, f"Accept {name}", call.checkout_and_settings, lambda: _awaiting_save(call)
    )
    try:
        accepted = await committing.accept(acceptance)
    except Blocked as refusal:
        if refusal.problem.code is not Code.OVERRULED:
            raise
        await confirming.overruled(call, run, refusal.problem)
        return
    if accepted is None:  # the user undid the change before saving
        return
    session.client.log(f"The text that {name} replaced is kept in {accepted.kept}")
    remarks = [*undecided, *commits.caveats(accepted)]
    if others := [edit.path for edit in acceptance.candidate.edits if edit.path != run.target.path]:
        remarks.insert(0, f"It also changed {', '.join(others)}.")
    message = " ".join((commits.headline(name, accepted), *remarks))
    if accepted.commit:
        await session.reload()
        session.offer(message, [call.command(Name.SHOW_RECORD, "Show record")])
    elif remarks:
        session.client.tell(message)


async def _unasked_differences(call: Call, acceptance: Acceptance) -> list[str]:
    """The search is ended first, and the run read again, since it may have found one that is not yet on the screen."""
    await call.session.background.finish_looking()
    checkout = await call.session.checkout(call.document.path)
    run = call.state.run = checkout.store.find(acceptance.run.id) or acceptance.run
    return commits.differences(run, acceptance.candidate)


async def _save_the_new_tests(call: Call, run: Run) -> None:
    """Only what is on disk is committed. Where the editor cannot be asked to save, the accept refuses and says so."""
    checkout = await call.session.checkout(call.document.path)
    for path in (await new_tests(checkout, run)).files:
        if path in checkout.unsaved:
            await call.session.client.save(call.session.documents[checkout.root / path].uri)


@contextlib.contextmanager
def _awaiting_save(call: Call) -> Iterator[None]:
    state = call.state
    function = call.session.documents.get(call.document.path, call.document).functions.get(state.name)
    state.awaiting_save = function.text if function else ""
    try:
        yield
    finally:
        state.awaiting_save = None
