"""`--with-tests` commits the new tests of a change. An edit to an older test goes in only if the change needs it."""

from audition.model.checks import Ending
from audition.model.samples import Activity
from audition.platform.tasks import together
from audition.service.commits.builder import CommitBuilder
from audition.service.commits.final_check import FinalCheck
from audition.service.commits.new_tests import NewTests
from audition.testing.running.survey import survey
from audition.testing.running.version import Version


async def with_needed_tests(builder: CommitBuilder, final_check: FinalCheck) -> CommitBuilder:
    tests = await NewTests.find(builder, final_check.plan)
    additions = tests.additions()
    if additions != tests:
        final_check.on_progress(Activity("Finding the edits to tests that the change needs"))
        needing = await _needing_their_edits(await additions.committed_with(builder), final_check)
        additions = tests.with_edits_for(needing)
    return await additions.committed_with(builder)


async def _needing_their_edits(builder: CommitBuilder, final_check: FinalCheck) -> list[str]:
    """The relevant tests that do not pass in this commit, or that show the change only as the user has edited them."""
    workspace, plan, runner = builder.workspace, final_check.plan, final_check.planner.runner
    runner.takes_turns |= plan.uses_service
    edits = [builder.files[change.edit.path].committed for change in builder.working]
    tree = await workspace.revision((), await builder.tree(workspace.pool.repo))
    async with together() as group:
        with_change = group.create_task(survey(runner, Version(tree.after(edits), watch=False), plan.job))
        without_change = group.create_task(survey(runner, Version(tree.before(edits), watch=False), plan.job))
    after, before = with_change.result(), without_change.result()

    def needs_its_edit(test: str) -> bool:
        shows_only_if_edited = plan.baseline.ended(test) is Ending.FAILED and before.ended(test) is Ending.PASSED
        return after.ended(test) is not Ending.PASSED or shows_only_if_edited

    # A file that only the change lets import has tests that the plan cannot name.
    unnamed = [path for path in plan.selection.files if after.import_error(path)]
    unnamed += [test for test in after.broken if test not in plan.job.known]
    return [*filter(needs_its_edit, plan.selection.tests), *unnamed]
