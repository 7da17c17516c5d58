"""The tests beyond the relevant ones: each blocks a commit if it ends worse than on the parent."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Finished, Job
from audition.model.checks import Ending, Outcome, SuiteRun, Verdict
from audition.model.code import Revision
from audition.model.problems import RUNNER, Code, Problem
from audition.model.test_id import missing_from
from audition.platform.tasks import together
from audition.testing.confirming.progress import OnProgress, counting
from audition.testing.confirming.proposed import ProposedCommit
from audition.testing.confirming.suite import HANG_FACTOR, Patience
from audition.testing.finding.control import with_controls
from audition.testing.finding.plan import matches_any
from audition.testing.running.deadline import GRACE_SECONDS
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import DID_NOT_FINISH, UNLIMITED_SECONDS, survey
from audition.testing.running.version import Timeout, Version
from audition.testing.verdict import failure_among, is_worse, rejected, result_of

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
        lapsed = await self._perhaps_passing_before(self._others(self._skipped_or_gone(expected)))
        blocking, already_failing, flaky = await self._compared(failed, lapsed) if failed or lapsed else ([], [], [])
        ran = len(self._others(list(suite.finished)))
        not_run = len(self._others([test for test in suite.collected or () if test not in suite.finished]))
        skipped = sum(end.ending == Ending.SKIPPED for end in suite.finished.values())
        account = SuiteRun(ran, not_run, tuple(already_failing), tuple(flaky), self.job.done, skipped)
        if results := tuple(result_of(test, suite) for test in blocking):
            verdict, problem = failure_among(results, suite) or (Verdict.FAILED, None)
            return replace(outcome, verdict=verdict, problem=problem, results=(*outcome.results, *results)), account
        if hindered := self._hindered(already_failing):
            return rejected(outcome, Verdict.ERROR, hindered, ""), account
        is_whole_and_green = not (not_run or self.job.done or suite.errors or suite.broken)
        if is_whole_and_green and _ends_badly(suite):
            if not await self._parent_ends_badly():
                problem = Problem(Code.PYTEST_ENDED_BADLY, RUNNER, suite.last_words)
                return rejected(outcome, Verdict.FAILED, problem, suite.exit.output), account
            account = replace(account, already_failing=(RUNNER,))
        return outcome, account

    def _hindered(self, already_failing: Sequence[str]) -> Problem | None:
        """A test that the sandbox stops fails on the parent too. Outside it, the change might be what fails it."""
        results = (result_of(test, self.suite) for test in already_failing)
        lines = {end.test: line for end in results if (line := end.obstacle)}
        tests = tuple(lines)
        return Problem(Code.TESTS_CANNOT_WORK_HERE, tests[0], lines[tests[0]], tests) if tests else None

    async def _compared(self, failed: list[str], lapsed: list[str]) -> tuple[list[str], list[str], list[str]]:
        """Sort the failed tests and the `lapsed` (skipped or missing) ones into blocking, already failing and flaky."""
        proposed, job = self.proposed, self._as_far_as([*failed, *lapsed])
        async with together() as group:
            on_parent = group.create_task(self._run(proposed.parent, job, "Running the suite without the change"))
            reaching = group.create_task(self._reaching(failed, job))
        parent = on_parent.result()
        # A stub's tests all fail on the parent. One that reaches the change is relevant, whatever it did before.
        if reaching.result():
            return reaching.result(), [], []
        worse = [test for test in (*failed, *lapsed) if is_worse(test, self.suite, parent)]
        again = self.suite
        if worse:
            again = await self._run(proposed.commit, self._in_the_projects_order(worse), "Running the suite again")
        blocking = [test for test in worse if is_worse(test, again, parent)]
        return (
            blocking,
            [test for test in failed if test not in worse],
            [test for test in worse if test not in blocking],
        )

    async def _reaching(self, failed: list[str], job: Job) -> list[str]:
        if not (failed and self.proposed.functions):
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
        return [*skipped, *gone, *abandoned]

    async def _perhaps_passing_before(self, tests: list[str]) -> list[str]:
        """Drop the tests that skip on the parent too. Where no earlier test can cause a skip, a short run shows it."""
        simple = tuple(test for test in tests if _ignores_earlier_tests(self.suite.finished.get(test)))
        if not simple:
            return tests
        alone = await self._run(self.proposed.parent, Job(tests=simple, known=self.job.known))
        as_before = {
            test
            for test in simple
            if alone.ended(test) not in (Ending.PASSED, *BROKEN) and not alone.import_error(test)
        }
        return [test for test in tests if test not in as_before]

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
        job = self._unlimited(self.job)
        parent = await self._run(self.proposed.parent, job)
        if parent.broken:
            parent = await self._run(self.proposed.parent, dataclasses.replace(job, done=tuple(parent.broken)))
        return _ends_badly(parent) and not parent.errors

    def _as_far_as(self, doubted: Sequence[str]) -> Job:
        """The same tests in the same order, up to the last of these, since any earlier one may be what it needs.

        They run in one process, where each meets the same state every time.
        """
        wanted = set(doubted)
        order = [test for test in self.suite.collected or () if test in self.suite.finished or test in wanted]
        end = max((place + 1 for place, test in enumerate(order) if test in wanted), default=0)
        tests = tuple(dict.fromkeys((*order[:end], *doubted)))
        return dataclasses.replace(self._unlimited(self.job), tests=tests, collect_all=True, may_be_parallel=False)

    def _in_the_projects_order(self, doubted: Sequence[str]) -> Job:
        """Where the nearest files went first, a test may have met state that plain pytest would not have shown it."""
        job = self._as_far_as(doubted)
        return dataclasses.replace(job, budget=job.budget and dataclasses.replace(job.budget, near_files=None))

    def _unlimited(self, job: Job) -> Job:
        return dataclasses.replace(
            job, budget=job.budget and dataclasses.replace(job.budget, seconds=UNLIMITED_SECONDS)
        )

    def _others(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if test not in self.relevant and not matches_any(test, self.proposed.excluded)]

    async def _run(self, revision: Revision, job: Job, announced: str | None = None) -> Report:
        patience = dataclasses.replace(self.patience, timeout=self._timeout_after_a_cut() or self.patience.timeout)
        counter = counting(self.on_progress, announced, len(job.tests or ())) if announced else None
        return await patience.run(self.runner, revision, job, counter)

    def _timeout_after_a_cut(self) -> Timeout | None:
        """If the time limit cut a test short, it may hang in each further run, and must not hold those up for long."""
        if (cut := self.suite.cut_short) is None:
            return None
        slowest = max((end.seconds for end in self.suite.finished.values()), default=0)
        return Timeout(max(cut.seconds_left or 0, HANG_FACTOR * slowest) + 2 * GRACE_SECONDS, renewed=True)


def _ignores_earlier_tests(end: Finished | None) -> bool:
    """A mark, or `importorskip`, decides before the test has done anything."""
    return end is not None and (end.has_skip_mark or end.expected_to_fail or "could not import" in end.message)


def _ends_badly(report: Report) -> bool:
    return report.running is None and (report.status not in _GOOD_STATUSES or report.status != report.exit.code)
