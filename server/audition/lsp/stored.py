"""Catch up with what is stored on disk: runs and reviews, which the terminal may have made too, and records."""

import asyncio
import contextlib
from pathlib import Path

from audition.errors import Refusal
from audition.lsp.documents import Document
from audition.lsp.state import EditorState, Records, Subject
from audition.model import digest
from audition.model.code import Target
from audition.model.run import Run, State
from audition.repo import notes
from audition.service.checkout import Checkout
from audition.service.edited import edited_since
from audition.service.records.index import RecordIndex
from audition.service.records.status import changes_in
from audition.service.runs import history
from audition.service.runs.circumstances import circumstances_of
from audition.storage.store import RunEntry, Store

_REVIEWS_SEARCHED = 20  # hooks and agents keep reviews too, which are not for the editor


async def load(editor_state: EditorState, checkout: Checkout, document: Document) -> None:
    path = checkout.relative(document.path)
    digests = {name: function.digest for name, function in document.functions.items()}
    held = {name: state.run for name, state in editor_state.functions.get(document.path, {}).items()}
    for run in await asyncio.to_thread(_runs_to_show, checkout.store, path, digests):
        found, state = await circumstances_of(checkout, run), editor_state.of(document, run.target.name)
        if state.task is None and state.run is held.get(state.name):  # no newer run came during the reading
            state.show(run)
            state.around = found
    if document.located:  # while it does not parse, the records stay as they were
        editor_state.records[document.path] = await _records(
            checkout, path, list(digests), editor_state.records.get(document.path)
        )


async def load_review(state: Subject, checkout: Checkout) -> None:
    """The latest kept review takes the place of the one that is shown only if it is true of the code."""
    if state.task:
        return
    await check_review(state, checkout)
    held, latest = state.run, await asyncio.to_thread(_latest_review, checkout.store)
    if latest and not (held and held.started >= latest.started):
        buffers = checkout.buffers()
        if await _edited(checkout, latest) == set() and state.task is None and state.run is held:
            state.show(latest)
            state.note_reading(set(), buffers, checkout.buffers())


async def check_review(state: Subject, checkout: Checkout) -> None:
    """Learn which files have been edited since the review that is shown. After a commit, it goes."""
    if run := state.run:
        buffers, edited = checkout.buffers(), await _edited(checkout, run)
        if not state.shows(run):
            return
        if edited is None:
            state.show(None)
        else:
            state.note_reading(edited, buffers, checkout.buffers())


async def show_the_latest(state: Subject, checkout: Checkout, ended: Run, earlier: Run | None) -> None:
    """If the run that has ended came to nothing, an earlier one returns."""
    if state.is_review:
        if ended.has_change and not checkout.store.find(ended.id):
            state.show(earlier)
        await check_review(state, checkout)
    else:
        state.show(run_to_show(checkout.store, ended.target, digest(ended.originals[0].text)))
        if state.run:
            state.around = await circumstances_of(checkout.refreshed(), state.run)


def dismiss(store: Store, run: Run) -> None:
    store.remember(f"dismissed/{run.id}", True)


def return_to(store: Store, run: Run) -> None:
    store.make_latest(run)
    store.mark_seen(run)
    store.remember(f"dismissed/{run.id}", False)
    store.remember(f"returned-to/{run.id}", True)


def run_to_show(store: Store, target: Target, function: str, entries: list[RunEntry] | None = None) -> Run | None:
    """The latest one for this digest of the function's text, unless the user has dismissed it."""
    runs = history.runs_of(store, target, function, entries)
    shown = next(runs, None)
    while shown and shown.state is State.CANCELLED and not store.recall(f"returned-to/{shown.id}", bool):
        if (earlier := next(runs, None)) is None or _is_dismissed(store, earlier) or history.replaces(shown, earlier):
            break
        shown = earlier
    return None if shown is None or _is_dismissed(store, shown) else shown


async def _edited(checkout: Checkout, review: Run) -> set[Path] | None:
    """None once HEAD has moved, or what was reviewed can no longer be read, like a branch that was deleted."""
    assert review.baseline
    now = checkout.refreshed()
    with contextlib.suppress(Refusal):
        if review.baseline.head == await checkout.repo.resolve("HEAD"):
            return {checkout.root / path for path in await edited_since(now, review)}
    return None


def _latest_review(store: Store) -> Run | None:
    """Of the working tree, or of changes that the user named. None if the user has closed it."""
    entries = [entry for entry in store.entries() if entry.target is None]
    for entry in entries[:_REVIEWS_SEARCHED]:
        if (run := store.find(entry.id)) and run.baseline:
            request = run.baseline.request
            if not (request.staged or request.since) and (None in entry.seen_by or not request.sources):
                return None if _is_dismissed(store, run) else run
    return None


def _is_dismissed(store: Store, run: Run) -> bool:
    return bool(store.recall(f"dismissed/{run.id}", bool))


def _runs_to_show(store: Store, path: str, digests: dict[str, str]) -> list[Run]:
    entries = [entry for entry in store.entries() if entry.target and entry.target.path == path]
    names = dict.fromkeys(entry.target.name for entry in entries if entry.target and entry.target.name in digests)
    return list(filter(None, (run_to_show(store, Target(path, name), digests[name], entries) for name in names)))


async def _records(checkout: Checkout, path: str, functions: list[str], earlier: Records | None) -> Records:
    if (notes_tip := await checkout.repo.resolve(notes.REF)) is None:
        return Records(path, None, RecordIndex({}), {})
    now = notes_tip, await checkout.repo.resolve("HEAD"), functions
    index = earlier.index if earlier and earlier.read_at == now else await RecordIndex.read(checkout, path)
    changed_since, every = changes_in(checkout), [note for listed in index.notes.values() for note in listed]
    changed = await asyncio.to_thread(lambda: {id(note): changed_since(note) for note in every})
    checks = [note.record.predicate.checks for note in every]
    used = {path for checked in checks for path in (*checked.loaded, *checked.absent)}
    return Records(path, now, index, changed, frozenset(str(checkout.root / path) for path in used))
