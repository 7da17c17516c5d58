"""The base's tests that a change edits, skips or removes, each run as it was on the new code."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from audition.guest.audition_guest.messages import Job
from audition.model.checks import CaseResult, Ending
from audition.model.code import Revision
from audition.model.review import TestChange
from audition.model.test_id import TestId, missing_from
from audition.platform.tasks import together
from audition.python.changes.renames import renamed
from audition.python.changes.test_edits import TestEdits, essence
from audition.testing.judging.verdict import result_of
from audition.testing.marking import MarkedRun
from audition.testing.reviewing.trees import ReviewedTrees
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version

Change = Literal["edited", "skipped", "removed"]
_LAPSED = (Ending.SKIPPED, Ending.XFAILED)
_WORST_FIRST = (*BROKEN, *_LAPSED, Ending.PASSED, Ending.MISSING)


@dataclass(frozen=True)
class AsTheyWere:
    changes: list[TestChange]
    fit: bool  # the base's test files can all be imported with the new code
    left_red: list[CaseResult]  # the changed tests that, as they were, fail on both sides


@dataclass(frozen=True)
class FormerTests:
    runner: Runner
    trees: ReviewedTrees
    edits: TestEdits
    base: Report  # which has only collected its tests; or the run's own report, if the change cannot alter those
    run: MarkedRun
    lost_names: Collection[str]  # what the base's source defines, and the candidate's does not

    async def run_as_they_were(self, showing: Collection[str]) -> AsTheyWere:
        """`showing` are the candidate's tests that fail on the base. Editing a test into one of those hides nothing."""
        changed = self._changed()
        lapsed = [test for test in self._old if self._has_perhaps_lapsed(test)]
        in_doubt = {*changed, *lapsed, *self._perhaps_weakened()}
        wanted = [test for test in self._old if test in in_doubt]
        if not (wanted or self.trees.edits_tests):
            return AsTheyWere([], True, [])
        async with together() as group:
            on_new_code = group.create_task(self._on_new_code(wanted))
            on_base = group.create_task(self._run(self.trees.base, [*changed, *lapsed]))
        (now, fits), before = on_new_code.result(), on_base.result()
        changed |= {test: "skipped" for test in lapsed if before.ended(test) not in (*_LAPSED, Ending.MISSING)}
        unlisted = (test for test in wanted if test not in changed and self.run.report.ended(test) not in BROKEN)
        if weakened := [test for test in unlisted if now.ended(test) in BROKEN]:
            before.absorb(await self._run(self.trees.base, weakened))
            changed |= {test: "edited" for test in weakened if before.ended(test) is Ending.PASSED}
        by_function: dict[str, list[str]] = {}
        for test in changed:
            by_function.setdefault(TestId.of(test).function, []).append(test)
        shown = {TestId.of(test).function for test in showing}
        found = (self._change(cases, changed, now, before, name in shown) for name, cases in by_function.items())
        left_red = [result_of(test, now) for test in now.broken if before.ended(test) in BROKEN]
        return AsTheyWere(list(found), fits, left_red)

    @property
    def _old(self) -> tuple[str, ...]:
        return self.base.collected or ()

    def _has_perhaps_lapsed(self, test: str) -> bool:
        """Whether it skips or xfails now, and might not on the base."""
        end = self.run.report.finished.get(test)
        if end is None or end.ending not in _LAPSED:
            return False
        return not (self.base is self.run.report and end.has_skip_mark and not end.marks)

    def _changed(self) -> dict[str, Change]:
        report, old = self.run.report, set(self._old)
        # A test with an empty list of parameters is collected once, and skipped.
        present = {TestId.of(test).function for test in self.run.tests if report.ended(test) not in _LAPSED}
        arrived = (TestId.of(test) for test in self.run.tests if test not in old and report.ended(test) not in _LAPSED)
        moved = {essence(found) for test in arrived if (found := self.edits.after(test))}
        changed: dict[str, Change] = {test: "edited" for test in self._old if self.edits.is_edited(TestId.of(test))}
        running = [test for test in self.run.tests if test in old or TestId.of(test).function in present]
        for test in map(TestId.of, missing_from(self._old, running)):
            if report.import_error(test.text) or ((was := self.edits.before(test)) and essence(was) in moved):
                continue
            if test.function not in present:
                changed[test.text] = "skipped" if self.edits.still_defines(test) else "removed"
            elif self.trees.edits_tests:  # or else the source has taken away one of its parameters
                changed[test.text] = "edited"
        return changed

    def _perhaps_weakened(self) -> Collection[str]:
        """A helper, a fixture or data can weaken any test, and one that has moved has others around it."""
        if self.trees.with_old_tests == self.trees.base:  # the change is to tests alone, so it has nothing to hide
            return ()
        if self.edits.changes_support:
            return [test for test in self._old if test not in self.run.report.recalled]
        gone = missing_from(self._old, self.run.tests) if self.trees.edits_tests else ()
        return [test for test in gone if not self.run.report.import_error(test)]

    async def _on_new_code(self, tests: Sequence[str]) -> tuple[Report, bool]:
        if not self.trees.edits_tests:
            return self.run.report, True
        report = await self._run(self.trees.with_old_tests, tests, collect_all=True)
        unimported = [path for path in report.errors if not self.base.import_error(path)]
        # One name that is gone must not keep a whole file's tests from running.
        not_run = [
            test for test in map(TestId.of, tests) if test.file in unimported and not self._tests_a_removed_name(test)
        ]
        files = {test.file: [other for other in not_run if other.file == test.file] for test in not_run}
        with_former = {path: text for path, own in files.items() if (text := self.edits.with_former_tests(path, own))}
        patched = {path: renamed(text, self.trees.renames) for path, text in with_former.items()}
        if patched:
            report.absorb(await self._run(self.trees.candidate.with_files(patched), [test.text for test in not_run]))
        return report, not unimported

    async def _run(self, revision: Revision, tests: Iterable[str], collect_all: bool = False) -> Report:
        job = Job(tests=tuple(tests), known=self._old, collect_all=collect_all)
        if not (job.tests or collect_all):
            return Report.of_nothing()
        return await survey(self.runner, Version(revision), job)

    def _change(
        self, cases: Sequence[str], changed: dict[str, Change], now: Report, before: Report, is_shown: bool
    ) -> TestChange:
        """What happened to one test function, judged by the worst of its parametrized cases."""
        test = min(
            cases, key=lambda test: (before.ended(test) is not Ending.PASSED, _WORST_FIRST.index(now.ended(test)))
        )
        result, error = result_of(test, now), None if test in now.finished else now.import_error(test)
        is_out_of_sight = changed[test] == "skipped" and now.ended(test) is Ending.MISSING and not error
        fails_now = before.ended(test) is Ending.PASSED and (now.ended(test) in (*BROKEN, *_LAPSED) or is_out_of_sight)
        is_explained = self._tests_a_removed_name(TestId.of(test), result.message) or (
            changed[test] == "edited" and is_shown
        )
        fails_in_the_suite = self.run.report.ended(test) in BROKEN
        ending, message = (Ending.FAILED, error.message) if error else (result.ending, result.message)
        # The file of a removed test may well skip, since the module that it tested is often removed with it.
        if changed[test] != "removed" and (skip := now.skip_of_file(test)):
            ending, message, fails_now = Ending.SKIPPED, skip.message, before.ended(test) is Ending.PASSED
        return TestChange(
            TestId.of(test).function,
            changed[test],
            ending,
            message,
            fails_now and not (is_explained or fails_in_the_suite),
        )

    def _tests_a_removed_name(self, test: TestId, message: str = "") -> bool:
        was = self.edits.before(test)
        used = re.findall(r"\w+", was.text.partition("(")[2]) if was and not message else []
        return any(word in self.lost_names for word in (missing_name(message), *used))


def missing_name(message: str) -> str | None:
    """The name for want of which a test failed, if that is why."""
    found = re.match(r"(?:Attribute|Name|Import)Error.*?(?:name|attribute) '(\w+)'", message)
    return found[1] if found else None
