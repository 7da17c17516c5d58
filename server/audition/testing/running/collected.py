"""What a waiting process has imported and collected."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

import msgspec

from audition.guest.audition_guest.messages import Collection, Job, lies_in
from audition.model.scratch import Scratch
from audition.platform.sandbox import Confinement, Sandbox
from audition.testing.cache import Stamps, stamps
from audition.testing.running import channel
from audition.testing.running.project import Project
from audition.testing.running.version import Version

_PLAIN_ASSERTS = "--assert=plain"
Mounts = Mapping[Path, tuple[Path, object]]  # for each covered file, its stand-in and the identity of the two


@dataclass(frozen=True, eq=False)
class Collected:
    version: Version
    job: Job
    said: Collection
    can_fork: bool
    loaded: frozenset[str]  # the project's files that it has read
    linked: frozenset[str]  # those that it has read through a symbolic link
    outside: frozenset[str]  # the files beyond the project that it has read
    stamps: Stamps  # of those, and of all else that it may have depended on
    mounts: Mounts | None  # None where the sandbox mounts no stand-ins

    @classmethod
    def read(cls, project: Project, scratch: Scratch, version: Version, job: Job, confinement: Confinement) -> Self:
        said = msgspec.json.decode((scratch.spare / "collection").read_bytes().partition(b" ")[2], type=Collection)
        loaded, outside = channel.inside_and_outside(scratch, channel.files_read(scratch))
        top = f"{scratch.tree.resolve()}/"
        linked = {real for path in loaded if (real := os.path.realpath(top + path).removeprefix(top)) != path}
        mounts = {file: (stand_in, _identity(file, stand_in)) for file, stand_in in confinement.stand_ins.items()}
        return cls(
            version,
            job,
            said,
            # If collection left files behind, only the first fork would find them.
            can_fork=said.why_unforkable is None and scratch.is_untouched(),
            loaded=frozenset(loaded),
            linked=frozenset(linked),
            outside=frozenset(outside),
            stamps=stamps((*outside, *project.outside_inputs)),
            mounts=mounts if project.sandbox is Sandbox.BUBBLEWRAP else None,
        )

    def has_tests_for(self, job: Job, is_pytest: bool) -> bool:
        if not is_pytest:  # such a command loads all of its tests
            return not self.said.is_database_optional or job.wants_a_database == self.job.wants_a_database
        if _PLAIN_ASSERTS in self.job.arguments and _PLAIN_ASSERTS not in job.arguments:
            return False
        ours, wanted = self.job.files_to_collect, job.files_to_collect
        return ours is None or (wanted is not None and all(lies_in(file, ours) for file in wanted - ours))

    def uncovered(self, project: Project, version: Version) -> set[Path]:
        """The files outside scratch in which code that escapes the import redirect would not find this version.

        A sandbox mounts its stand-ins once, by inode, and only for the files that its first job changes.
        """
        if self.mounts is None:
            return set()
        found = {file for file, (stand_in, identity) in self.mounts.items() if _identity(file, stand_in) != identity}
        for path, content in version.revision.files.items():
            for original, ours in project.originals_of(path).items():
                file = original / PurePosixPath(path).relative_to(ours)
                if original not in self.mounts and file.is_file() and file.read_bytes() != content:
                    found.add(file)
        return found


def _identity(covered: Path, stand_in: Path) -> object:
    """Saving the covered file may undo the mount, and git may replace the stand-in."""
    if not (covered.exists() and stand_in.exists()):
        return None
    return covered.stat().st_ino, covered.is_file() and covered.stat().st_ctime_ns, stand_in.stat().st_ino
