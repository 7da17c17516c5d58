"""Scratch has the files that git ignores, and a clone has none. So a commit must not newly need one."""

from collections.abc import Collection

from audition.guest.audition_guest.messages import Job
from audition.model.checks import Ending
from audition.testing.reviewing.suite import MarkedRun
from audition.testing.reviewing.trees import ReviewedTrees
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version


async def newly_needed(
    runner: Runner, trees: ReviewedTrees, run: MarkedRun, base: Report, ignored: Collection[str]
) -> tuple[str, ...]:
    """`base` has only collected its tests. What it read for that, such as a `_version.py`, every clone must make."""
    if not (suspects := tuple(sorted(run.report.loaded.intersection(ignored) - base.loaded))):
        return ()
    removed = dict.fromkeys(suspects)
    passing = tuple(test for test in run.tests if run.report.ended(test) is Ending.PASSED)
    job = Job(tests=passing, known=run.tests)
    after = await survey(runner, Version(trees.candidate.with_files(removed), watch=False), job)
    if not (broken := tuple(test for test in passing if _is_broken(test, after))):
        return ()
    job = Job(tests=broken, known=run.tests)
    before = await survey(runner, Version(trees.base.with_files(removed), watch=False), job)
    return () if all(_is_broken(test, before) for test in broken) else suspects


def _is_broken(test: str, report: Report) -> bool:
    return report.ended(test) in BROKEN or report.import_error(test) is not None
