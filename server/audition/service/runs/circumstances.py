"""What bears on the next step after a run, though the run itself does not hold it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from audition.model.code import FileEdit
from audition.model.run import Run
from audition.model.test_id import EXAMPLES, TestId
from audition.python.changes.picking import tests_only
from audition.repo import blobs
from audition.service.checkout import Checkout
from audition.service.runs import history


class UncommittedTests(NamedTuple):
    """The relevant tests that HEAD lacks, or has in another form."""

    files: tuple[str, ...] = ()
    added: int = 0


@dataclass(frozen=True)
class Circumstances:
    new_tests: UncommittedTests = field(default_factory=UncommittedTests)
    other_runs: tuple[Run, ...] = ()  # of the same function, the latest first


async def circumstances_of(checkout: Checkout, run: Run) -> Circumstances:
    if not run.targets:  # a review's tests are part of its change, and it has no function to have other runs of
        return Circumstances()
    return Circumstances(await new_tests(checkout, run), tuple(history.others_than(checkout.store, run)))


async def new_tests(checkout: Checkout, run: Run) -> UncommittedTests:
    """Unsaved ones too. It is a quick estimate: an accept also follows what they need in other files."""
    tests = [TestId.of(test) for test in (run.selection.tests if run.selection else ())]
    paths = {test.file for test in tests} - {EXAMPLES, *(target.path for target in run.targets)}
    repo, files, added = checkout.repo, list[str](), 0
    for file in sorted({*await repo.differing(paths), *(paths & checkout.unsaved.keys())}):
        entry = (await repo.entries(await repo.resolve("HEAD"), file)).get(file)
        committed = await blobs.read(repo, entry.blob, file) if entry else b""
        names = {test.qualified_name: test.name for test in tests if test.file == file}
        if (part := tests_only(FileEdit(file, committed, checkout.content_if_any(file)), names)) != committed:
            files.append(file)
            headers = {f"def {name}(".encode() for name in names.values()}  # a test that a class inherits has none here
            added += sum(part.count(header) > committed.count(header) for header in headers)
    return UncommittedTests(tuple(files), added)
