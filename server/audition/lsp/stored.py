"""Catch up with what is stored for a file: its runs, which the terminal may have made too, and its records."""

import asyncio

from audition.lsp.documents import Document
from audition.lsp.state import EditorState, Records
from audition.model.code import Target
from audition.model.run import Run, State
from audition.repo import notes
from audition.service.checkout import Checkout
from audition.service.records.index import RecordIndex
from audition.service.records.status import changes_in
from audition.service.runs import history
from audition.service.runs.circumstances import circumstances_of
from audition.storage.store import RunEntry, Store


async def load(editor_state: EditorState, checkout: Checkout, document: Document) -> None:
    path = checkout.relative(document.path)
    digests = {name: function.digest for name, function in document.functions.items()}
    held = {name: state.run for name, state in editor_state.functions.get(document.path, {}).items()}
    for run in await asyncio.to_thread(_runs_to_show, checkout.store, path, digests):
        found, state = await circumstances_of(checkout, run), editor_state.of(document, run.target.name)
        if state.task is None and state.run is held.get(state.name):  # no newer run came during the reading
            state.run, state.around = run, found
    if document.located:  # while it does not parse, the records stay as they were
        editor_state.records[document.path] = await _records(
            checkout, path, list(digests), editor_state.records.get(document.path)
        )


async def drop_committed_review(editor_state: EditorState, checkout: Checkout) -> None:
    """Once HEAD has moved, a review no longer says what is uncommitted."""
    review = editor_state.reviews.get(checkout.root)
    if review and (run := review.run) and run.baseline and not review.task:
        has_moved = run.baseline.head != await checkout.repo.resolve("HEAD")
        if has_moved and review.run is run:
            review.show(None)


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
    changed_since, every = changes_in(checkout), [note for own in index.notes.values() for note in own]
    return Records(path, now, index, await asyncio.to_thread(lambda: {id(note): changed_since(note) for note in every}))
