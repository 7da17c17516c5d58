"""Put what the user has vouched for into their own tests."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from audition.errors import Refusal
from audition.model.agreement import Check
from audition.model.checks import Environment
from audition.model.code import FileEdit, Target
from audition.model.run import Run
from audition.model.test_id import TestId
from audition.platform.tasks import uninterrupted
from audition.python.changes.carry import carry
from audition.python.changes.conflict import Conflict
from audition.python.new_tests import with_tests
from audition.python.paths import is_test_file
from audition.python.unittest_style import for_unittest
from audition.repo.edits import write_files
from audition.service.checkout import Checkout
from audition.service.editor import Editor


@dataclasses.dataclass(frozen=True)
class Answered:
    run: Run  # the candidates, checked against the new tests
    test_file: str | None  # where those tests went, if there are any


def in_style(check: Check, environment: Environment | None) -> Check:
    """As the project's runner needs it."""
    runner = environment.runner if environment else "pytest"
    return check if runner == "pytest" else for_unittest(check, "django.test" if runner == "Django" else "unittest")


def adding(checkout: Checkout, target: Target, tests: Iterable[str], checks: Sequence[Check]) -> FileEdit:
    """Add to the file whose names they use, or that holds most of `tests`, or to a new one. Nothing is written yet."""
    path = checkout.relative(checkout.root / (checks[0].file or file_for(checkout, target, tests, checks[0])))
    file, before = checkout.root / path, checkout.content_if_any(path)
    if not os.access(file if file.exists() else file.parent, os.W_OK):
        raise Refusal(f"{path} is read-only. Make it writable, and try again.")
    return FileEdit(path, before, with_tests(before or b"", path, target.plain_name, checks))


def seeing(checkout: Checkout, edit: FileEdit | None) -> Checkout:
    """The checkout as it is once the edit has been made."""
    if edit is None:
        return checkout
    return dataclasses.replace(checkout, unsaved={**checkout.unsaved, edit.path: edit.after or b""})


async def keep(checkout: Checkout, run: Run, edit: FileEdit | None, editor: Editor) -> Answered:
    """Write the tests that the candidates have faced, and only then keep the run, whose verdicts rest on them."""
    if edit:
        await uninterrupted(_write(checkout, edit, editor))
    checkout.store.save(run)
    return Answered(run, edit.path if edit else None)


async def _write(checkout: Checkout, edit: FileEdit, editor: Editor) -> None:
    """The user may have gone on typing in that file while the candidates were checked."""
    if edit.before == edit.after:  # the file has those tests already
        return
    now = checkout.refreshed().content_if_any(edit.path)
    try:
        edits = [FileEdit(edit.path, now, carry(edit, now))]
    except Conflict:
        raise Refusal(f"{edit.path} changed in the meantime, so no test was added to it. Try again.") from None
    if not await editor.apply(edits):
        write_files(checkout.root, edits)


def file_for(checkout: Checkout, target: Target, tests: Iterable[str], check: Check) -> str:
    module = PurePosixPath(target.path)
    stem = (module.parent.name if module.stem == "__init__" else module.stem).strip("_")
    files = Counter(TestId.of(test).file for test in tests)
    usable = [path for path in files if path.endswith(".py") and is_test_file(path) and checkout.content_if_any(path)]
    if usable := [path for path in usable if path != target.path]:
        return max(usable, key=lambda path: (stem in PurePosixPath(path).stem, files[path]))
    for parent in module.parents:
        if check.case_module and (checkout.root / parent / "tests.py").is_file():  # pytest would pass over it
            return str(parent / "tests.py")
        for folder in (parent / "tests", parent / "test"):
            if (checkout.root / folder).is_dir():
                return str(folder / f"test_{stem}.py")
    return str(module.parent / f"test_{stem}.py")
