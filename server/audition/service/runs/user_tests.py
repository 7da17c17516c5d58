"""Put what the user has vouched for into their own tests."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from audition.errors import Refusal
from audition.model.agreement import Check
from audition.model.code import Target
from audition.platform.files import write_whole
from audition.python.new_tests import with_tests
from audition.python.paths import is_test_file
from audition.repo.transaction import FileEdit
from audition.service.checkout import Checkout


def adding(checkout: Checkout, target: Target, tests: Iterable[str], checks: Sequence[Check]) -> FileEdit:
    """Append to the file that holds most of `tests`, or to a new one, for which `before` is empty."""
    path = checkout.relative(checkout.root / _file_for(checkout, target, tests))
    before = checkout.content(path) if _exists(checkout, path) else b""
    return FileEdit(path, before, with_tests(before, path, checkout.subject(target).function.node.name, checks))


def seeing(checkout: Checkout, edit: FileEdit) -> Checkout:
    """The checkout as it is once the edit has been made."""
    return dataclasses.replace(checkout, unsaved={**checkout.unsaved, edit.path: edit.after})


def require_writable(checkout: Checkout, edit: FileEdit) -> None:
    file = checkout.root / edit.path
    if (file.read_bytes() if file.exists() else b"") != edit.before:
        raise Refusal(f"{edit.path} changed in the meantime, so no test was added to it. Try again.")
    if not os.access(file if file.exists() else file.parent, os.W_OK):
        raise Refusal(f"{edit.path} is read-only. Make it writable, and try again.")


def write(checkout: Checkout, edit: FileEdit) -> None:
    """For the terminal. An editor applies the edit to its buffer instead."""
    require_writable(checkout, edit)
    write_whole(checkout.root / edit.path, edit.after)


def _file_for(checkout: Checkout, target: Target, tests: Iterable[str]) -> str:
    module = PurePosixPath(target.path)
    stem = (module.parent.name if module.stem == "__init__" else module.stem).strip("_")
    files = Counter(test.partition("::")[0] for test in tests)
    usable = [path for path in files if path.endswith(".py") and is_test_file(path) and _exists(checkout, path)]
    if usable := [path for path in usable if path != target.path]:
        return max(usable, key=lambda path: (stem in PurePosixPath(path).stem, files[path]))
    folders = (parent / name for parent in module.parents for name in ("tests", "test"))
    return str(next((f for f in folders if (checkout.root / f).is_dir()), module.parent) / f"test_{stem}.py")


def _exists(checkout: Checkout, path: str) -> bool:
    return path in checkout.unsaved or (checkout.root / path).is_file()
