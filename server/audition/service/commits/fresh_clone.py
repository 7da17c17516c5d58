"""A commit must work in a fresh clone, which has neither the ignored files nor the uncommitted tests."""

from collections.abc import Collection, Sequence

from audition.model.checks import Ending
from audition.model.code import FileEdit, Revision
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.python.changes.picking import imported_modules, is_imported
from audition.python.paths import is_test_file
from audition.service.checkout import Checkout
from audition.testing.confirming.proposed import ProposedCommit
from audition.testing.finding.plan import Plan
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version

_MODULES = (".py", ".so", ".pyd")


async def ignored_files_needed(
    checkout: Checkout,
    runner: Runner,
    plan: Plan,
    proposed: ProposedCommit,
    edits: Sequence[FileEdit],
    loaded: Collection[str],
) -> tuple[str, ...]:
    """Of the ignored files that the relevant tests `loaded`, those that only the change makes them need."""
    if not loaded:
        return ()

    async def without_them(revision: Revision) -> Report:
        return await survey(runner, Version(revision.with_files(dict.fromkeys(loaded)), watch=False), plan.job)

    async with together() as group:
        tasks = [group.create_task(without_them(revision)) for revision in (proposed.with_tests, proposed.parent)]
    after, before = (task.result() for task in tasks)
    broken = [test for test in plan.selection.tests if after.ended(test) in BROKEN or after.import_error(test)]
    named = tuple(sorted(path for path in loaded if _is_newly_named(path, edits)))
    if any(before.ended(test) is Ending.PASSED for test in broken):
        return named or tuple(sorted(set(loaded) - plan.baseline.loaded or loaded))
    if any(not before.import_error(test) for test in broken):  # they fail on the parent too, as a stub's tests do
        in_the_change = [test for test in broken if test in after.finished and after.finished[test].through_change]
        tests_text = "".join(checkout.text(TestId.of(test).file) or "" for test in in_the_change)
        # A file that the test itself hands to the function is one that the test needed all along.
        own = (
            path
            for path in set(loaded) - plan.baseline.loaded
            if not any(part in tests_text for part in path.split("/"))
        )
        return named or tuple(sorted(own) if in_the_change else ())
    # The project does not even import without some of them, so every clone must make those.
    return tuple(path for path in named if broken and path not in plan.baseline.loaded)


def code_among_tests(
    checkout: Checkout, overlay: Collection[str], edits: Sequence[FileEdit], loaded: Collection[str]
) -> tuple[str, ...]:
    """The laid-over files that the project's own code imports. Wherever they lie, they are no tests."""
    if not (laid_over := [path for path in overlay if path in loaded and path.endswith(".py")]):
        return ()
    edited = {edit.path: edit.after for edit in edits}
    sources = (path for path in loaded if path.endswith(".py") and (path in edited or not is_test_file(path)))
    contents = {path: edited.get(path) or checkout.content_if_any(path) for path in sources if path not in overlay}
    imported = {name for path, content in contents.items() for name in imported_modules(content or b"", path)}
    return tuple(path for path in laid_over if is_imported(path, imported))


def _is_newly_named(path: str, edits: Sequence[FileEdit]) -> bool:
    folder, _, name = path.rpartition("/")
    if name.endswith(_MODULES):
        name = folder.rpartition("/")[2] if name == "__init__.py" else name.partition(".")[0]
    return any((edit.after or b"").count(name.encode()) > (edit.before or b"").count(name.encode()) for edit in edits)
