"""What is known about each open function, held in memory so that lenses and hovers never wait."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from audition.lsp.documents import Document
from audition.model.code import Target
from audition.model.run import Run
from audition.repo import notes
from audition.source.locate import Function
from audition.workflow.accept import Prepared, uncommitted_tests
from audition.workflow.checkout import Checkout
from audition.workflow.status import Evidence, Ledger, file_digests

Key = tuple[Path, str]  # a file, and a function's name in it


@dataclass(frozen=True)
class Work:
    """Something that is going on for a function, and can be cancelled."""

    task: asyncio.Task[None]
    label: str | None = None  # None while generating: the run itself says what is happening


@dataclass
class Board:
    runs: dict[Key, Run] = field(default_factory=dict)
    work: dict[Key, Work] = field(default_factory=dict)
    unsaved: dict[Key, Prepared] = field(default_factory=dict)  # accepted into the buffer; the commit awaits a save
    new_tests: dict[str, tuple[str, ...]] = field(default_factory=dict)  # uncommitted test files, by run
    _ledgers: dict[Path, tuple[str, object, Ledger]] = field(default_factory=dict)
    _digests: dict[Path, dict[str, str | None]] = field(default_factory=dict)

    def run_for(self, document: Document, function: Function) -> Run | None:
        """Results follow a function as it moves, and expire when its text changes."""
        run = self.runs.get((document.path, function.name))
        return run if run and run.function == function.text else None

    def evidence_for(self, document: Document, function: Function) -> Evidence | None:
        if document.path not in self._ledgers:
            return None
        path, _, ledger = self._ledgers[document.path]
        return ledger.evidence(Target(path, function.name), function, self._digests[document.path].get)

    async def load(self, checkout: Checkout, document: Document) -> None:
        """Catch up with what is stored for a file: runs, which the terminal may have made too, and records."""
        path = checkout.relative(document.path)
        for run in await asyncio.to_thread(self._stored_runs, checkout, document, path):
            key = (document.path, run.target.name)
            if key not in self.work:
                self.runs[key] = run
                self.new_tests[run.id] = await uncommitted_tests(checkout, run)
        tips = await checkout.repo.resolve(notes.REF), await checkout.repo.resolve("HEAD")
        _, read_at, ledger = self._ledgers.get(document.path, (path, None, Ledger({})))
        if tips != read_at:
            ledger = await Ledger.read(checkout.repo, path)
        loaded = {file for own in ledger.notes.values() for note in own for file in note.record.predicate.checks.loaded}
        digest_of = file_digests(checkout)
        self._digests[document.path] = await asyncio.to_thread(lambda: {file: digest_of(file) for file in loaded})
        self._ledgers[document.path] = path, tips, ledger

    def forget(self, path: Path) -> None:
        self.runs = {key: run for key, run in self.runs.items() if key[0] != path}
        self.unsaved = {key: prepared for key, prepared in self.unsaved.items() if key[0] != path}
        self._ledgers.pop(path, None)
        self._digests.pop(path, None)

    def _stored_runs(self, checkout: Checkout, document: Document, path: str) -> list[Run]:
        newest: dict[str, str] = {}
        for entry in checkout.store.entries():
            function = document.function(entry.target.name) if entry.target.path == path else None
            if function and function.digest == entry.function:
                newest.setdefault(function.name, entry.id)
        return [run for name in newest.values() if (run := checkout.store.find(name))]
