"""When a fork of a waiting process may stand for a process that was started for the job."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from audition.guest.audition_guest.messages import Job, Swap
from audition.model.checks import Ending
from audition.model.code import Revision
from audition.platform.system import IS_LINUX
from audition.testing.running.collected import Collected
from audition.testing.running.project import Project
from audition.testing.running.report import Report
from audition.testing.running.seats import Fit
from audition.testing.running.swaps import swap_between
from audition.testing.running.version import Version

# Any other file may have been read where no trace sees, as by a library written in C.
_CODE_OR_PROSE = (".py", ".md", ".rst")


class Revisions(Protocol):
    async def edited_files(self, old: Revision, new: Revision) -> set[str] | None: ...
    async def content(self, revision: Revision, path: str) -> bytes | None: ...


@dataclass
class Wanted:
    """A job on a version, with what failed attempts at it have shown."""

    version: Version
    job: Job
    given: bytes = b""
    unfit: list[Collected] = field(default_factory=list)
    escapes_redirect: bool = False  # its tests may get the project's code from the checkout's own path
    reads_source: bool = False  # its tests read the text of a changed file


class ForkRules:
    def __init__(self, project: Project, revisions: Revisions | None) -> None:
        can_fork = IS_LINUX and project.interpreter.implementation == "cpython" and project.settings.runner != "cold"
        self._project, self._revisions = project, revisions if can_fork else None
        self._read_as_text: set[str] = set()  # a test reads these files, and may hold their text against live code
        self._tasks_start_programs = False

    def allow(self, version: Version, job: Job) -> bool:
        return self._revisions is not None and version.may_be_forked and not job.may_be_parallel

    def fit_for(self, wanted: Wanted) -> Fit:
        version, job, project = wanted.version, wanted.job, self._project

        async def fit(collected: Collected) -> list[Swap] | None:
            if not self.allow(version, job) or collected in wanted.unfit:
                return None
            if collected.version.hash_seed != version.hash_seed:
                return None
            if not collected.has_tests_for(job, project.command.is_pytest):
                return None
            # A worker gives no report to check afterwards. But it runs tests that a watching task has run before.
            may_escape = wanted.escapes_redirect or (job.task and self._tasks_start_programs)
            if may_escape and collected.uncovered(project, version):
                return None
            swaps = await self._swaps(collected, version)
            if swaps and wanted.reads_source and any(swap.is_edit for swap in swaps):
                return None
            return None if swaps and project.settings.runner == "fresh" else swaps

        return fit

    def trust(self, report: Report, wanted: Wanted, collected: Collected, swaps: Sequence[Swap]) -> bool:
        """Whether a fork's report stands. If not, the next choice of a process will heed why."""
        uncovered = tuple(map(str, collected.uncovered(self._project, wanted.version)))
        may_have_escaped = bool(uncovered) and (
            report.child_started or any(file.startswith(uncovered) for file in report.outside)
        )
        misread = {swap.path for swap in swaps if swap.is_edit} if report.source_read else set()
        wanted.escapes_redirect |= may_have_escaped
        wanted.reads_source |= bool(misread)
        self._tasks_start_programs |= bool(wanted.job.task) and report.child_started
        readers = {end.ending for end in report.finished.values() if end.read_source}
        if readers != {Ending.FAILED}:  # or else it may be an error's page, which other versions will not draw
            self._read_as_text |= misread
        if report.unfit or may_have_escaped or misread:
            wanted.unfit.append(collected)
        return collected not in wanted.unfit

    async def _swaps(self, collected: Collected, version: Version) -> list[Swap] | None:
        """None if a fork could behave otherwise than a process that imported that version."""
        assert self._revisions
        old, new, swappable = collected.version.revision, version.revision, collected.said.swappable
        if (edited := await self._revisions.edited_files(old, new)) is None:
            return None
        # Marks go by number, so if any differs, all are compiled again.
        has_same_marks = collected.version.marks == version.marks
        old_marks, new_marks = ((), ()) if has_same_marks else (collected.version.marks, version.marks)
        swaps = []
        for path in sorted({*edited, *(file for file, _, _ in (*old_marks, *new_marks))}):
            if swappable is None or path in collected.linked or not path.endswith(_CODE_OR_PROSE):
                return None
            if path not in collected.loaded:  # a fork that wants it will find it in scratch
                continue
            if path not in swappable or (path in edited and path in self._read_as_text):
                return None
            swap = swap_between(
                path,
                await self._revisions.content(old, path) or b"",
                await self._revisions.content(new, path) or b"",
                frozenset(line for file, line, _ in old_marks if file == path),
                frozenset(line for file, line, _ in new_marks if file == path),
            )
            # What a function did during import cannot be undone.
            if swap is None or any((name, line) in swappable[path] for name, line, _ in swap.functions):
                return None
            swaps.append(swap)
        return swaps
