"""Find the tests whose outcome can depend on some functions, by the map, or by breaking those to see which notice."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from audition.guest.audition_guest.messages import Finished, Job
from audition.model.checks import Ending, Selection
from audition.model.problems import Code, Problem
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.testing.judging.judge import Judge
from audition.testing.judging.ladder import Durations, Ladder
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version
from audition.testing.selecting import refusals
from audition.testing.selecting.control_run import ControlRun
from audition.testing.selecting.plan import Plan
from audition.testing.selecting.question import Question
from audition.testing.selecting.references import References
from audition.testing.selecting.set_aside import failing_by_chance, failing_unrelated, never_counting
from audition.testing.selecting.watched import worth_watching


@dataclass(frozen=True)
class Search:
    runner: Runner
    question: Question
    references: References
    control_run: ControlRun

    async def plan(self) -> Plan:
        question, expected = self.question, self.control_run.expected_job()
        if expected:
            self.control_run.warm_up(expected)
        async with together() as group:  # the map is seldom wrong, so the current code's run need not wait
            control = group.create_task(self.control_run.report())
            current = group.create_task(survey(self.runner, question.current, expected)) if expected else None
        early = current.result() if current else None
        probed, near_files = control.result()
        reached = [test for test, end in probed.finished.items() if _reaches(question, end)]
        named = [test for test in probed.collected or () if question.is_named(test)]
        suspects = _suspects(probed, but={*reached, *named})
        unimported = tuple(path for path in probed.errors if _may_import_for_a_candidate(question, probed, path))
        if not (reached or named or unimported or probed.hits or question.is_reviewed):
            raise refusals.nothing_judges(question, probed, {})

        durations, wanted = self._durations(probed), self._allowed((*reached, *named, *suspects))
        watched = self._allowed(worth_watching(probed, {*reached, *named}))
        needed = {*wanted, *(test for test in watched if probed.finished[test].read_source)}
        if expected and needed <= set(expected.tests or ()) and not (unimported or question.in_order):
            watched = _without(expected.tests or (), set(wanted))
        else:
            early = None
        tests = self._allowed((*wanted, *watched))
        job = replace(question.every_test, tests=tests, files=unimported, known=probed.collected or ())
        if question.in_order:
            job = Ladder(job, durations).adding_earlier(job, question.in_order)
        if not probed.imported:
            self.runner.warm_up(question.current, job)
        prerequisites, job, baseline = await self._baseline(Ladder(job, durations), early, reached, watched)

        probed_ids = set(job.known)
        aside = never_counting(question, probed, baseline, unimported)
        aside |= await failing_unrelated(self._under_control, suspects, baseline, job, prerequisites)
        run = functools.partial(survey, self.runner)
        judge = Judge(run, question.current.revision, question.control, probed, Ladder(job, durations, seconds=0))
        aside |= await failing_by_chance(judge, suspects, baseline)
        imported_now = [test for test in baseline.collected or () if test not in probed_ids]
        found = dict.fromkeys((*reached, *named, *suspects, *imported_now))
        known = tuple(dict.fromkeys((*job.known, *found)))
        tests = self._allowed([test for test in known if test in found and test not in aside])
        files = self._allowed([path for path in job.files if path not in aside])
        refusals.require_known(question, [*known, *probed.errors], may_be_unknown=bool(baseline.errors))
        if not question.is_reviewed:
            if not (files or any(_can_judge(question, test, probed, baseline) for test in tests)):
                raise refusals.nothing_judges(question, probed, aside, reached)
            refusals.require_sound_set_up(question, tests, baseline)

        watched = tuple(test for test in (*watched, *_may_get_worse(aside, [*reached, *named])) if test not in tests)
        dropped = {*aside} - {*watched, *prerequisites}
        skipped = self._skipped_nearby(probed, near_files, but={*reached, *named, *tests})
        aside |= skipped
        worth_naming = {*skipped, *reached, *named, *imported_now, *probed.broken, *probed.errors}
        selection = Selection(
            tests,
            files,
            collected=len(known),
            unprobed=len(set(probed.collected or ()) - set(probed.finished) - set(tests)),
            excluded=self._exclusions([*found], may_be_unknown=bool(baseline.errors)),
            set_aside={test: why for test, why in aside.items() if test in worth_naming},
        )
        return Plan(
            selection,
            replace(job, tests=_without((*(job.tests or ()), *tests), dropped), files=files, known=known),
            baseline,
            watched,
            unrelated=tuple(
                test for test in probed.finished if probed.ended(test) is Ending.PASSED and test not in found
            ),
            durations=tuple(durations),
            near_files=near_files,
            runs_at_import=bool(probed.imported or files),
            uses_service=self.runner.takes_turns,
            outside=probed.outside | baseline.outside,
        )

    async def _baseline(
        self, ladder: Ladder, early: Report | None, reached: Sequence[str], watched: Sequence[str]
    ) -> tuple[set[str], Job, Report]:
        """Run the job on the current code. Returns the prerequisites that it needed, the job with them, and results."""
        run, job = functools.partial(survey, self.runner, self.question.current), ladder.job
        baseline = early or await run(job)
        # A stub fails every test that reaches it, which says nothing of set-up. For those, `RelevantTests` sees to it.
        is_stub = any(parsed.function.is_stub for parsed in self.question.targets)
        excused = {*watched, *(reached if is_stub else ())}
        stuck = [test for test in job.tests or () if test not in excused and _has_failed(baseline, test)]
        if stuck and (better := await ladder.with_set_up(run, baseline, stuck)):
            return set(better[0].tests or ()) - set(job.tests or ()), *better
        return set(), job, baseline

    async def _under_control(self, job: Job) -> Report:
        return await survey(self.runner, Version(self.question.control), job)

    def _skipped_nearby(self, probed: Report, near_files: Sequence[str], but: set[str]) -> dict[str, Problem]:
        """Tests that skip here, and that look as if they would judge the functions on a machine where they do not."""
        question, near = self.question, set(near_files)
        skipped = [end for end in probed.finished.values() if end.ending == Ending.SKIPPED and end.test not in but]
        found = {
            end.test: end.message
            for end in skipped
            if TestId.of(end.test).file in near
            and (question.lacks_files or self.references.names_any(TestId.of(end.test), question.functions))
        }
        found |= {path: event.message for path, event in probed.uncollected.items() if event.skipped and path in near}
        return {
            test: Problem(Code.SKIPS_ANYWAY, test, why) for test, why in found.items() if not question.is_excluded(test)
        }

    def _durations(self, probed: Report) -> Durations:
        """A test that was not probed is taken to be like the average."""
        seconds = {test: end.seconds for test, end in probed.finished.items()}
        average = sum(seconds.values()) / max(len(seconds), 1)
        tests = (test for test in probed.collected or () if probed.ended(test) is not Ending.INTERRUPTED)
        return [(test, seconds.get(test, average)) for test in self._allowed([*tests])]

    def _allowed(self, tests: Sequence[str]) -> tuple[str, ...]:
        return tuple(test for test in dict.fromkeys(tests) if not self.question.is_excluded(test))

    def _exclusions(self, relevant: Sequence[str], may_be_unknown: bool) -> tuple[str, ...]:
        found = [test for test in relevant if self.question.is_excluded(test)]
        # A test's file may not import until a candidate works, and then only the user's words can name it.
        patterns = self.question.request.excluded if may_be_unknown else ()
        return (*found, *(pattern for pattern in patterns if not any(TestId.of(t).matches(pattern) for t in found)))


def _reaches(question: Question, end: Finished) -> bool:
    return end.hit or end.marked or question.wants_another_signature(end.message)


def _suspects(probed: Report, but: set[str]) -> list[str]:
    swallowed = any(event.swallowed for event in probed.imported)
    ran = (end for test, end in probed.finished.items() if test not in probed.recalled and test not in but)
    return [end.test for end in ran if _is_suspect(end, swallowed)]


def _is_suspect(end: Finished, swallowed_at_import: bool) -> bool:
    """A cached caller, a fixture or a failed step can carry the control's damage to a test that never calls it."""
    if end.ending == Ending.SKIPPED:
        return swallowed_at_import or not end.has_skip_mark
    if end.ending == Ending.XFAILED:
        return not end.expected_to_fail
    return end.ending in BROKEN or (swallowed_at_import and end.ending == Ending.PASSED)


def _may_import_for_a_candidate(question: Question, probed: Report, path: str) -> bool:
    """Whether a file or class that could not be collected under the control may be collected for some version."""
    error = probed.errors[path]
    is_in_changed_code = any(file + end in error.detail for file in question.control.files for end in (":", '", line'))
    return bool(
        error.marked
        or probed.imported
        or is_in_changed_code
        or question.is_wide
        or question.must_pass(path)
        or question.wants_a_new_name(error.message)
    )


def _has_failed(report: Report, test: str) -> bool:
    """One that hung would only hang again."""
    return report.ended(test) is Ending.FAILED or report.import_error(test) is not None


def _may_get_worse(aside: dict[str, Problem], relevant: Sequence[str]) -> list[str]:
    """A test that skips or is expected to fail can still turn the suite red."""
    files = {TestId.of(test).file for test in relevant}
    excused = (test for test, why in aside.items() if why.code in (Code.EXPECTED_TO_FAIL, Code.SKIPS_ANYWAY))
    return [test for test in excused if TestId.of(test).file in files]


def _can_judge(question: Question, test: str, probed: Report, baseline: Report) -> bool:
    if question.is_named(test) and (baseline.ended(test) is not Ending.PASSED or not question.functions):
        return True
    return probed.ended(test) in BROKEN


def _without(tests: Sequence[str], dropped: set[str]) -> tuple[str, ...]:
    return tuple(test for test in dict.fromkeys(tests) if test not in dropped)
