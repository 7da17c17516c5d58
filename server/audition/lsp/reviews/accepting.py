"""Commit a reviewed change, once the user has chosen it and has seen what is undecided in it."""

from audition.errors import Refusal
from audition.lsp import consent
from audition.lsp.committing import Committing
from audition.lsp.names import Name
from audition.lsp.reviews.call import ReviewCall
from audition.model.review import WORKING_TREE
from audition.model.run import Candidate, Run
from audition.present import commits, reviews, words
from audition.service.checkout import Checkout
from audition.service.commits import accept as service
from audition.service.commits.prepare import Acceptance
from audition.settings import Settings


def accept(call: ReviewCall) -> None:
    run = call.settled_run()
    if not run.has_change:
        raise Refusal("The review found no change, so there is nothing to commit.")
    if named := call.named_candidate:
        call.session.start(_ask_and_commit(call, run, service.choose(run, named.id)))
    else:
        _ask_which(call, run)


def _ask_which(call: ReviewCall, run: Run) -> None:
    if call.argument.candidate or len(run.candidates) == 1:
        listed = [service.choose(run, call.argument.candidate or run.candidates[0].id)]
    else:
        listed = sorted(run.passing, key=lambda candidate: candidate.id != run.recommended)
    if not listed:
        raise Refusal("None of the reviewed changes passes its tests, so there is nothing to commit.")
    commands = [call.for_candidate(Name.ACCEPT_REVIEW, _title(run, candidate), candidate) for candidate in listed]
    call.session.start(consent.choose_among(call.session, f"{reviews.heading(run)}: commit what?", commands))


def _title(run: Run, candidate: Candidate) -> str:
    assert candidate.review
    source = candidate.review.source
    name = f"the {source}" if source == WORKING_TREE else f"{candidate.id}, {source}"
    standing = "" if candidate in run.clear else " (not clear)"
    # Which untracked files the change needs is known only once the accept has run its tests.
    maybe = [edit.path for edit in candidate.edits if edit.before is None and source == WORKING_TREE]
    certain = words.some([edit.path for edit in candidate.edits if edit.path not in maybe])
    files = [certain, f"if staged or needed, {words.some(maybe)}" if maybe else ""]
    return f"Commit {name}{standing}: {'; '.join(filter(None, files))}"


async def _ask_and_commit(call: ReviewCall, run: Run, candidate: Candidate) -> None:
    client, message = call.session.client, call.argument.message
    name = candidate.id if call.state.sources else "the changes"
    undecided = commits.differences(run, candidate)
    if undecided and not await consent.agrees_to_commit(client, name, undecided):
        return
    if message is None and client.is_extension:
        message = await client.ask("The commit's message, or nothing for one of Audition's.")
        if message is None:
            return
    call.require_showing(run)
    acceptance = Acceptance(run, candidate, message=message or None)
    call.session.start(_commit(call, acceptance, name), call.state, "Running the whole suite")


async def _commit(call: ReviewCall, acceptance: Acceptance, name: str) -> None:
    session, state, run, candidate = call.session, call.state, acceptance.run, acceptance.candidate

    async def checkout_and_settings() -> tuple[Checkout, Settings]:
        checkout = await session.checkout(call.path)
        settings_for = await session.settings_under(state.uri)
        return checkout, settings_for(checkout.settings_file(run.path))[0]

    with state.changing_files():
        unsaved = () if state.sources else (await session.checkout(call.path)).unsaved
        for path in (state.root / edit.path for edit in candidate.edits if edit.path in unsaved):
            await session.client.save(session.documents[path].uri)
        accepted = await Committing(session, state, f"Commit {name}", checkout_and_settings).accept(acceptance)
    if accepted:
        said = commits.headline(name, accepted), *commits.caveats(accepted), *commits.differences(run, candidate)
        session.client.tell(" ".join(said))
        state.show(None)
        await session.reload()
