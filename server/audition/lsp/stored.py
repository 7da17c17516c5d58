"""Catch up with what is stored for a file: its runs, which the terminal may have made too, and its records."""

import asyncio
import re

from audition.lsp.board import Board, NewTests, Records, has_results
from audition.lsp.documents import Document
from audition.model.run import Run
from audition.repo import notes
from audition.service.checkout import Checkout
from audition.service.commits.accept import uncommitted_tests
from audition.service.records.status import Ledger, file_digests
from audition.storage.store import Store


async def load(board: Board, checkout: Checkout, document: Document) -> None:
    path = checkout.relative(document.path)
    digests = {name: function.digest for name, function in document.functions.items()}
    held = {name: slot.run for name, slot in board.slots.get(document.path, {}).items()}
    for run in await asyncio.to_thread(_newest_runs, checkout.store, path, digests):
        found, slot = await new_tests(checkout, run), board.slot(document, run.target.name)
        if slot.task is None and slot.run is held.get(slot.name):  # or else something newer came meanwhile
            slot.run, slot.new_tests = run, found
    board.records[document.path] = await _records(checkout, path, board.records.get(document.path))


def dismiss(store: Store, run: Run) -> None:
    store.remember(f"dismissed/{run.id}", True)


async def new_tests(checkout: Checkout, run: Run) -> NewTests:
    files, added = await uncommitted_tests(checkout, run), 0
    for file in files:
        committed = set(re.findall(r"def (\w+)", await checkout.repo.optional("show", f"HEAD:{file}") or ""))
        own = (test for test in (run.selection.tests if run.selection else ()) if test.startswith(f"{file}::"))
        added += sum(test.partition("[")[0].rpartition("::")[2] not in committed for test in own)
    return NewTests(files, added)


def _newest_runs(store: Store, path: str, digests: dict[str, str]) -> list[Run]:
    newest: dict[str, Run] = {}
    for entry in store.entries():
        name = entry.target.name
        is_wanted = entry.target.path == path and digests.get(name) == entry.function and name not in newest
        if is_wanted and (run := store.find(entry.id)) and has_results(run):
            newest[name] = run
    return [run for run in newest.values() if not store.recall(f"dismissed/{run.id}", bool)]


async def _records(checkout: Checkout, path: str, earlier: Records | None) -> Records:
    if (notes_tip := await checkout.repo.resolve(notes.REF)) is None:
        return Records(path, (), Ledger({}), {})
    tips = notes_tip, await checkout.repo.resolve("HEAD")
    ledger = earlier.ledger if earlier and earlier.tips == tips else await Ledger.read(checkout.repo, path)
    loaded = {file for own in ledger.notes.values() for note in own for file in note.record.predicate.checks.loaded}
    digest_of = file_digests(checkout)
    return Records(path, tips, ledger, await asyncio.to_thread(lambda: {file: digest_of(file) for file in loaded}))
