"""Scratch has the files that git ignores, and a clone has none. So a commit must not newly need one."""

from collections.abc import Callable, Collection, Sequence

from audition.guest.audition_guest.messages import Job
from audition.model import Value
from audition.model.checks import Ending
from audition.model.code import FileEdit, Revision
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.testing.judging.verdict import has_broken
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version

_MODULES = (".py", ".so", ".pyd")


class InAClone(Value, frozen=True):
    """Runs some tests that pass with a change, on both sides of it, without the ignored files."""

    runner: Runner
    base: Revision
    candidate: Revision
    edits: Sequence[FileEdit]
    job: Job
    passing: Sequence[str]
    loaded_by_base: Collection[str]
    text_of: Callable[[str], str | None]  # of a file, as the checkout has it

    async def newly_needed(self, ignored: Collection[str]) -> tuple[str, ...]:
        """Of the `ignored` files, which those tests loaded, the ones that only the change makes them need."""
        if not ignored:
            return ()
        async with together() as group:
            runs = [group.create_task(self._without(ignored, side)) for side in (self.candidate, self.base)]
        after, before = (run.result() for run in runs)
        if not (broken := [test for test in self.passing if has_broken(test, after)]):
            return ()
        new = sorted(path for path in ignored if path not in self.loaded_by_base)
        if all(map(before.import_error, broken)):  # every clone must make some of them, such as a `_version.py`
            return await self.newly_needed(new) if len(new) < len(ignored) else ()
        if named := tuple(sorted(filter(self._is_newly_named, ignored))):
            return named
        if any(self._did_without(test, before) for test in broken):
            return tuple(new or sorted(ignored))
        # They fail on the base too, as a stub's tests do.
        in_the_change = [test for test in broken if test in after.finished and after.finished[test].through_change]
        text = "".join(self.text_of(TestId.of(test).file) or "" for test in in_the_change)
        # A file that the test itself hands to the function is one that the test needed all along.
        return tuple(path for path in new if in_the_change and not any(part in text for part in path.split("/")))

    async def _without(self, paths: Collection[str], revision: Revision) -> Report:
        return await survey(self.runner, Version(revision.with_files(dict.fromkeys(paths)), watch=False), self.job)

    def _did_without(self, test: str, before: Report) -> bool:
        """Whether the base's suite had no such need: the test passed there, or comes with the change."""
        is_in_the_change = any(edit.path == TestId.of(test).file for edit in self.edits)
        return before.ended(test) is Ending.PASSED or (is_in_the_change and not has_broken(test, before))

    def _is_newly_named(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        if name.endswith(_MODULES):
            name = folder.rpartition("/")[2] if name == "__init__.py" else name.partition(".")[0]
        word = name.encode()
        return any((edit.after or b"").count(word) > (edit.before or b"").count(word) for edit in self.edits)
