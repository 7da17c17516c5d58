"""Put what the user has vouched for into their own tests."""

import dataclasses
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.agreement import Check
from audition.model.checks import Environment
from audition.model.code import FileEdit, Target
from audition.model.run import Run
from audition.model.test_id import TestId
from audition.platform.tasks import uninterrupted
from audition.python.changes.carry import carry
from audition.python.changes.conflict import Conflict
from audition.python.locate import Module
from audition.python.new_tests import in_class, with_tests
from audition.python.paths import is_test_file
from audition.python.test_names import name_for
from audition.python.unittest_style import for_unittest
from audition.repo.edits import write_files
from audition.service.checkout import Checkout
from audition.service.editor import Editor


@dataclasses.dataclass(frozen=True)
class Answered:
    run: Run  # the candidates, checked against the new tests
    test_file: str | None  # where those tests went, if there are any


def in_style(check: Check, function: str, environment: Environment | None, is_in_a_test_case: bool = False) -> Check:
    """With its name, and as the project's runner or the test's class needs it."""
    check = replace(check, name=name_for(function, check.body))
    runner = environment.runner if environment else "pytest"
    if runner == "pytest" and not is_in_a_test_case:
        return check
    return for_unittest(check, "django.test" if runner == "Django" else "unittest")


def ways_to_write(
    check: Check, function: str, module: Module, tests: Iterable[str], environment: Environment | None
) -> Iterator[Check]:
    """First as the project would have written it. Then, in case its class spoils the result, apart from that class."""
    owner = check.like.rpartition(".")[0] if check.like else _likeliest_class(check, module, tests)
    methods = (method.text for name, method in module.functions.items() if name.rpartition(".")[0] == owner)
    is_in_a_test_case = bool(owner) and any(re.search(r"self\.assert[A-Z]", text) for text in methods)
    if owner and not check.like:
        yield in_style(in_class(check, owner), function, environment, is_in_a_test_case)
        yield in_style(check, function, environment)
        return
    yield in_style(check, function, environment, is_in_a_test_case)
    if owner and re.search(rf"class \w+\([^)]*\b{re.escape(owner)}\b", module.text):
        guard = f"if type(self) is not {owner}:\n    return\n"  # its subclasses run it too, under their own set-up
        yield in_style(replace(check, body=guard + check.body), function, environment, is_in_a_test_case)


def _likeliest_class(check: Check, module: Module, tests: Iterable[str]) -> str:
    """That of the test which has most names in common with it. Empty if that is a bare function."""
    words, shared = set(re.findall(r"\w+", check.body)), {"": -1}
    for test in (test for test in map(TestId.of, tests) if test.file == module.path):
        found, owner = module.functions.get(test.qualified_name), ".".join(test.classes)
        # A class may hand each of its tests some arguments, which a new one would have to take.
        if found and (not owner or len(found.syntax.args.args) == 1):
            shared[owner] = max(shared.get(owner, 0), len(words.intersection(re.findall(r"\w+", found.text))))
    return max(shared, key=shared.__getitem__)


def adding(checkout: Checkout, target: Target, path: str, checks: Sequence[Check]) -> FileEdit:
    """Nothing is written yet."""
    path = checkout.relative(checkout.root / path)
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


def file_for(checkout: Checkout, target: Target, tests: Iterable[str], is_pytest: bool) -> str:
    """The one among `tests` that is most about the target, or else a new one."""
    module = PurePosixPath(target.path)
    stem = (module.parent.name if module.stem == "__init__" else module.stem).strip("_")
    files = Counter(TestId.of(test).file for test in tests)
    usable = [path for path in files if path.endswith(".py") and is_test_file(path) and checkout.content_if_any(path)]
    if usable := [path for path in usable if path != target.path]:
        names_it = {path: target.plain_name.encode() in checkout.content(path) for path in usable}
        return max(usable, key=lambda path: (stem in PurePosixPath(path).stem, names_it[path], files[path]))
    for parent in module.parents:
        if not is_pytest and (checkout.root / parent / "tests.py").is_file():  # pytest would pass over it
            return str(parent / "tests.py")
        for folder in (parent / "tests", parent / "test"):
            if (checkout.root / folder).is_dir():
                return str(folder / f"test_{stem}.py")
    return str(module.parent / f"test_{stem}.py")
