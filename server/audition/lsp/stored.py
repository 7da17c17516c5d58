"""Catch up with what is stored for a file: its runs, which the terminal may have made too, and its records."""

import asyncio
import re

from audition.lsp.documents import Document
from audition.lsp.state import EditorState, Records, UncommittedTests, has_results
from audition.model.run import Run
from audition.model.test_id import EXAMPLES, TestId
from audition.repo import notes
from audition.service.checkout import Checkout
from audition.service.records.index import RecordIndex
from audition.service.records.status import changes_in
from audition.storage.store import Store


async def load(editor_state: EditorState, checkout: Checkout, document: Document) -> None:
    path = checkout.relative(document.path)
    digests = {name: function.digest for name, function in document.functions.items()}
    held = {name: state.run for name, state in editor_state.functions.get(document.path, {}).items()}
    for run in await asyncio.to_thread(_newest_runs, checkout.store, path, digests):
        found, state = await new_tests(checkout, run), editor_state.of(document, run.target.name)
        if state.task is None and state.run is held.get(state.name):  # no newer run came during the reading
            state.run, state.new_tests = run, found
    if document.module:  # while it does not parse, the records stay as they were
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


async def new_tests(checkout: Checkout, run: Run) -> UncommittedTests:
    """A quick estimate, for a lens. An accept works out exactly which tests are new."""
    tests = [TestId.of(test) for test in (run.selection.tests if run.selection else ())]
    paths = {test.file for test in tests} - {EXAMPLES, *(target.path for target in run.targets)}
    files, added = tuple(sorted(await checkout.repo.differing(paths))), 0
    for file in files:
        committed = set(re.findall(r"def (\w+)", await checkout.repo.optional("show", f"HEAD:{file}") or ""))
        added += sum(test.name not in committed for test in tests if test.file == file)
    return UncommittedTests(files, added)


def _newest_runs(store: Store, path: str, digests: dict[str, str]) -> list[Run]:
    newest: dict[str, Run] = {}
    for entry in store.entries():
        name = entry.target.name if entry.target and entry.target.path == path else ""
        is_wanted = digests.get(name) == entry.function and name not in newest
        if is_wanted and (run := store.find(entry.id)) and has_results(run):
            newest[name] = run
    return [run for run in newest.values() if not store.recall(f"dismissed/{run.id}", bool)]


async def _records(checkout: Checkout, path: str, functions: list[str], earlier: Records | None) -> Records:
    if (notes_tip := await checkout.repo.resolve(notes.REF)) is None:
        return Records(path, None, RecordIndex({}), {})
    now = notes_tip, await checkout.repo.resolve("HEAD"), functions
    index = earlier.index if earlier and earlier.read_at == now else await RecordIndex.read(checkout, path)
    changed_since, every = changes_in(checkout), [note for own in index.notes.values() for note in own]
    return Records(path, now, index, await asyncio.to_thread(lambda: {id(note): changed_since(note) for note in every}))
