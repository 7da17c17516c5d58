"""The tests beyond the relevant ones: each blocks a commit if it ends worse than on the parent."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Budget, Finished, Job
from audition.model.checks import Ending, Outcome, SuiteRun, Verdict
from audition.model.code import Revision
from audition.model.problems import RUNNER, Code, Problem
from audition.model.test_id import TestId, missing_from
from audition.platform.tasks import together
from audition.python.paths import is_prose
from audition.testing.confirming.progress import OnProgress, counting
from audition.testing.confirming.proposed import ProposedCommit
from audition.testing.confirming.suite import HANG_FACTOR, Patience
from audition.testing.judging.judge import Judge, Rigour, Ruling
from audition.testing.judging.ladder import Ladder
from audition.testing.judging.verdict import failure_among, rejected, result_of, stopped_by_the_sandbox
from audition.testing.running.deadline import GRACE_SECONDS
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import DID_NOT_FINISH, UNLIMITED_SECONDS, survey
from audition.testing.running.version import Timeout, Version
from audition.testing.selecting.control import with_controls
from audition.testing.selecting.plan import matches_any

_GOOD_STATUSES = (0, 5)  # with 5, a runner says that it found no tests


@dataclass(frozen=True)
class OtherTests:
    runner: Runner
    proposed: ProposedCommit
    job: Job
    patience: Patience
    suite: Report  # that job's results on the commit
    relevant: Collection[str]
    on_progress: OnProgress

    async def judged(self, outcome: Outcome, expected: Sequence[str]) -> tuple[Outcome, SuiteRun]:
        """`outcome` is that of the relevant tests, which passed. If all the rest plainly pass, nothing more is run."""
        suite = self.suite
        await self._note_a_hang()
        failed = self._others([*suite.errors, *suite.broken])
        ruling = await self._ruling(failed, self._others(self._skipped_or_gone(expected)))
        already_failing = tuple(test for test in ruling.as_on_base if test in failed)
        ran = len(self._others(list(suite.finished)))
        not_run = len(self._others([test for test in suite.collected or () if test not in suite.finished]))
        skipped = sum(end.ending == Ending.SKIPPED for end in suite.finished.values())
        account = SuiteRun(ran, not_run, already_failing, ruling.flaky, self.job.done, skipped)
        if results := tuple(result_of(test, suite) for test in ruling.worse):
            verdict, problem = failure_among(results, suite) or (Verdict.FAILED, None)
            return replace(outcome, verdict=verdict, problem=problem, results=(*outcome.results, *results)), account
        hindered = stopped_by_the_sandbox(result_of(test, suite) for test in already_failing)
        if hindered and not all(map(is_prose, self.proposed.changed_files)):
            return rejected(outcome, Verdict.ERROR, hindered, ""), account
        is_whole_and_green = not (not_run or self.job.done or suite.errors or suite.broken)
        if is_whole_and_green and _ends_badly(suite):
            if not await self._parent_ends_badly():
                problem = Problem(Code.PYTEST_ENDED_BADLY, RUNNER, suite.last_words)
                return rejected(outcome, Verdict.FAILED, problem, suite.exit.output), account
            account = replace(account, already_failing=(RUNNER,))
        return outcome, account

    async def _ruling(self, failed: list[str], lapsed: list[str]) -> Ruling:
        """The `lapsed` tests were skipped, or are missing."""
        proposed, ladder = self.proposed, self._ladder(lapsed)

        async def run(version: Version, job: Job) -> Report:
            is_parent = version.revision == proposed.parent
            announced = "Running the suite without the change" if is_parent else "Running the suite again"
            return await self._run(version.revision, job, announced)

        judge = Judge(run, proposed.parent, proposed.commit, self.suite, ladder, Rigour.COLD)
        async with together() as group:
            ruling = group.create_task(judge.rule([*failed, *lapsed]))
            reaching = await self._reaching(failed, ladder.in_place(failed))
            if reaching:
                ruling.cancel()
        return Ruling(worse=tuple(reaching)) if reaching else ruling.result()

    def _ladder(self, lapsed: Collection[str]) -> Ladder:
        """Retries are in one process and in the project's order, where each test meets the same state every time."""
        job = dataclasses.replace(self.job, budget=Budget(UNLIMITED_SECONDS), may_be_parallel=False)
        suite = self.suite
        return Ladder(job, [(test, 0) for test in suite.collected or () if test in suite.finished or test in lapsed])

    async def _reaching(self, failed: list[str], job: Job) -> list[str]:
        """A stub's tests all fail on the parent. So in a run, one that reaches the change counts all the same."""
        if self.proposed.review or not (failed and self.proposed.functions):
            return []
        control = await self._run(with_controls(self.proposed.commit, self.proposed.functions), job)

        def reaches(test: str) -> bool:
            end, error = control.finished.get(test), control.import_error(test)
            return (end.hit or end.marked) if end else bool(error and error.marked)

        return list(filter(reaches, failed))

    def _skipped_or_gone(self, expected: Sequence[str]) -> list[str]:
        suite = self.suite
        skipped = (test for test, end in suite.finished.items() if end.ending not in (Ending.PASSED, *BROKEN))
        gone = (test for test in missing_from(expected, suite.collected or ()) if not suite.import_error(test))
        # Something other than the time limit ended the session before these, such as a plugin.
        abandoned = (test for test in suite.collected or () if test not in suite.finished and not suite.out_of_time)
        if not (review := self.proposed.review):
            return [*skipped, *gone, *abandoned]
        # The review has shown the user the tests that the change skips or removes, and how each would have ended.
        shown = {change.test for change in review.test_changes if change.change != "edited"}
        # A test that only loses some of its parameters still runs.
        running = {TestId.of(test).function for test in suite.finished}
        lapsed = [*skipped, *(test for test in gone if TestId.of(test).function not in running)]
        return [*(test for test in lapsed if TestId.of(test).function not in shown), *abandoned]

    async def _note_a_hang(self) -> None:
        """A test that the time limit cut short is usually just slow, and counts as not run. But it may have hung."""
        if cut := self.suite.cut_short:
            enough = ((cut.seconds_left or 0) + GRACE_SECONDS) / HANG_FACTOR
            job, timeout = Job(tests=(cut.test,), known=self.job.known), Timeout(enough + GRACE_SECONDS, renewed=True)
            alone = await survey(self.runner, Version(self.proposed.parent, watch=False), job, timeout)
            if alone.ended(cut.test) is Ending.PASSED and alone.finished[cut.test].seconds < enough:
                self.suite.finished[cut.test] = Finished(cut.test, Ending.INTERRUPTED, message=DID_NOT_FINISH)

    async def _parent_ends_badly(self) -> bool:
        """Whether a plugin, such as a coverage threshold, fails the parent's session too, failing tests aside."""
        job = dataclasses.replace(self.job, budget=Budget(UNLIMITED_SECONDS))
        parent = await self._run(self.proposed.parent, job)
        if parent.broken:
            parent = await self._run(self.proposed.parent, dataclasses.replace(job, done=tuple(parent.broken)))
        return _ends_badly(parent) and not parent.errors

    def _others(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if test not in self.relevant and not matches_any(test, self.proposed.excluded)]

    async def _run(self, revision: Revision, job: Job, announced: str | None = None) -> Report:
        patience = dataclasses.replace(self.patience, timeout=self._timeout_after_a_cut() or self.patience.timeout)
        counter = counting(self.on_progress, announced) if announced else None
        return await patience.run(self.runner, revision, job, counter)

    def _timeout_after_a_cut(self) -> Timeout | None:
        """If the time limit cut a test short, it may hang in each further run, and must not hold those up for long."""
        if (cut := self.suite.cut_short) is None:
            return None
        slowest = max((end.seconds for end in self.suite.finished.values()), default=0)
        return Timeout(max(cut.seconds_left or 0, HANG_FACTOR * slowest) + 2 * GRACE_SECONDS, renewed=True)


def _ends_badly(report: Report) -> bool:
    return report.running is None and (report.status not in _GOOD_STATUSES or report.status != report.exit.code)
