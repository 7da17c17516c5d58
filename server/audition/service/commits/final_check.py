"""Check a commit with the project's whole suite. On a failure, tell a faulty candidate from a missing file."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.behaviour.groups import without_failed
from audition.behaviour.ranking import recommend
from audition.model.checks import Ending, Outcome, Verdict
from audition.model.code import FileEdit, Revision
from audition.model.problems import Blocked, Code, NeedsFiles, Problem
from audition.model.run import Candidate, LearnedTest, Run
from audition.model.test_id import TestId
from audition.service.commits.fresh_clone import code_among_tests
from audition.service.workspace import Workspace
from audition.testing.confirming.confirm import Confirmation, confirm_commit, run_among_relevant
from audition.testing.confirming.progress import OnProgress
from audition.testing.confirming.proposed import ProposedCommit
from audition.testing.judging import flakiness
from audition.testing.judging.commands import CheckCommand, with_checks
from audition.testing.judging.ignored_files import InAClone
from audition.testing.judging.verdict import result_of
from audition.testing.running.report import BROKEN, Report
from audition.testing.selecting.plan import Plan
from audition.testing.selecting.planner import Planner


@dataclass(frozen=True)
class FinalCheck:
    workspace: Workspace
    run: Run
    candidate: Candidate  # its edits are to the checkout as it is now
    planner: Planner
    plan: Plan
    on_progress: OnProgress
    is_reformatted: bool = False

    async def confirm(self, proposed: ProposedCommit, without_change: Revision | None) -> Confirmation:
        """Raises unless the commit passes. Given `without_change`, the project's `checks` run too, held against it."""
        runner = self.planner.runner
        runner.takes_turns |= self.plan.uses_service
        confirmation = await confirm_commit(runner, self.plan, proposed, self.on_progress)
        outcome = confirmation.outcome
        if confirmation.passed and without_change:
            commands = await CheckCommand.measure_all(runner, without_change, self.workspace.command_folder)
            outcome = await with_checks(outcome, commands, runner, proposed.commit)
        if outcome.problem:
            raise await self._refusal(proposed, outcome, confirmation.failed_uncommitted)
        await self._require_working_in_a_clone(proposed, confirmation)
        return confirmation

    async def confirm_in_checkout(self, edits: Sequence[FileEdit], with_checks: bool) -> Confirmation:
        """Raises unless the suite passes on the user's own files, with all their uncommitted work and these edits."""
        before, after = self.planner.base.before(edits), self.planner.base.after(edits)
        proposed = ProposedCommit(
            commit=after,
            parent=before,
            with_tests=after,
            overlay=(),
            uncommitted=(),
            functions=self.planner.functions_changed_by(self.candidate),
            changed_files=tuple(after.files),
            is_for_clones=False,
            excluded=self.planner.request.excluded,
            review=self.candidate.review,
        )
        return await self.confirm(proposed, before if with_checks else None)

    async def _require_working_in_a_clone(self, proposed: ProposedCommit, confirmation: Confirmation) -> None:
        name, edits, loaded = self.candidate.id, self.candidate.edits, confirmation.traced.loaded
        ignored = loaded & self.workspace.extras.ignored if proposed.is_for_clones else ()
        in_a_clone = InAClone(
            self.planner.runner,
            proposed.parent,
            proposed.with_tests,
            edits,
            self.plan.job,
            confirmation.selection.tests,
            self.plan.baseline.loaded,
            self.workspace.checkout.text,
        )
        if needed := await in_a_clone.newly_needed(ignored):
            raise Blocked(Problem(Code.NEEDS_IGNORED_FILES, name, names=needed))
        if needed := code_among_tests(self.workspace.checkout, proposed.overlay, edits, loaded):
            raise NeedsFiles(Problem(Code.NEEDS_UNCOMMITTED_FILES, name, names=needed))

    async def _refusal(self, proposed: ProposedCommit, outcome: Outcome, failed_uncommitted: bool) -> Blocked:
        name, test = self.candidate.id, outcome.check or ""
        self._update_run(refused=test)
        if failure := next((result for result in outcome.failures if result.test == test), None):
            # As a quick verdict would run it: on the commit, and then with all of the user's uncommitted work.
            tree = proposed.with_tests if failed_uncommitted else proposed.commit
            alone = await run_among_relevant(self.planner.runner, self.plan, tree, test)
            fails_alone = result_of(test, alone).ending is failure.ending
            if fails_alone and proposed.uncommitted and (needs := await self._missing(proposed, test, failure.ending)):
                return needs
            if outcome.verdict is not Verdict.ERROR and not self.is_reformatted:
                outcome = self._learn(outcome, test, fails_alone, alone)
        if self.is_reformatted:
            return Blocked(Problem(Code.FAILED_AS_REFORMATTED, name, cause=outcome.problem))
        if outcome.verdict is Verdict.ERROR:
            return Blocked(Problem(Code.NOTHING_JUDGED, name, cause=outcome.problem))
        self._update_run(outcome=outcome)
        return Blocked(Problem(Code.OVERRULED, name, self.run.id, cause=outcome.problem))

    async def _missing(self, proposed: ProposedCommit, test: str, ending: Ending) -> Blocked | None:
        """The uncommitted files that the commit lacks, if this test ends otherwise with them."""
        in_checkout = await run_among_relevant(
            self.planner.runner, self.plan, self.planner.base.after(self.candidate.edits), test
        )
        own_file, there = TestId.of(test).file, result_of(test, in_checkout).ending
        if there in (ending, *BROKEN) or in_checkout.import_error(test):
            return None
        if there is Ending.MISSING and TestId.of(test).name:  # the user has removed it, but not in the commit
            problem = Problem(Code.NEEDS_UNCOMMITTED_FILES, self.candidate.id, test, (own_file,))
            return NeedsFiles(problem) if own_file in proposed.uncommitted else None
        others = [path for path in proposed.uncommitted if path not in proposed.overlay]
        used = [path for path in others if path in in_checkout.loaded or path == own_file]
        laid_over = [path for path in proposed.overlay if path in in_checkout.loaded or path == own_file]
        paths = used or laid_over or others
        submodules = tuple(f"{path}/" for path in self.workspace.snapshot.submodules)
        if inside := tuple(path for path in paths if f"{path}/".startswith(submodules)):
            return Blocked(Problem(Code.NEEDS_SUBMODULE_COMMIT, self.candidate.id, names=inside))
        return NeedsFiles(Problem(Code.NEEDS_UNCOMMITTED_FILES, self.candidate.id, test, tuple(paths)))

    def _learn(self, outcome: Outcome, test: str, fails_alone: bool, alone: Report) -> Outcome:
        if fails_alone and test in self.plan.selection.tests:  # the quick verdict ran this very test, in this very way
            revision = self.planner.base.after(self.candidate.edits)
            return flakiness.against_earlier(self.planner.cache, self.plan, revision, outcome, alone.outside)
        self.workspace.checkout.store.learn(self.run.targets, LearnedTest(test, in_order=not fails_alone))
        return outcome

    def _update_run(self, refused: str | None = None, outcome: Outcome | None = None) -> None:
        store, name = self.workspace.checkout.store, self.candidate.id
        run = store.find(self.run.id) or self.run
        if refused is not None:
            run = replace(run, refused=(*run.refused, (name, refused)))
        if outcome:
            run = replace(
                run,
                candidates=tuple(
                    replace(c, outcome=outcome) if self._shares_the_fault(c, outcome) else c for c in run.candidates
                ),
            )
            run = replace(run, agreement=without_failed(run))
        store.save(replace(run, recommended=recommend(run)))

    def _shares_the_fault(self, other: Candidate, outcome: Outcome) -> bool:
        """A test fails every candidate with the same syntax trees. A linter may mind the text alone."""
        own = self.run.candidate(self.candidate.id)
        return other.passed and (other.program == own.program if outcome.failures else other.edits == own.edits)
