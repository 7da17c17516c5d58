"""Run pytest, or any command, in a scratch worktree that holds one version of the target's file."""

import contextlib
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from audition.checking.project import Project
from audition.checking.report import Report
from audition.model import Value
from audition.model.scratch import Scratch
from audition.process import launch
from audition.process.launch import Exit

MARKER = "audition-control-7f3e"
MAX_MARKS = 4096
Lease = Callable[[], AbstractAsyncContextManager[Scratch]]


class Job(Value, frozen=True):
    """Which tests to run. The guest reads this."""

    qualified_name: str
    doctest: tuple[str, str] | None  # the test's name, and the docstring
    examples: dict[str, str]  # by test name
    tests: tuple[str, ...] | None = None  # None for all
    files: tuple[str, ...] = ()  # all tests here that are not `known`
    known: tuple[str, ...] = ()  # the names that an earlier run gave
    done: tuple[str, ...] = ()
    first: tuple[str, ...] = ()  # files to begin with
    budget: float | None = None  # seconds, after which no further test starts
    task: str | None = None  # a guest module whose `run(session, target)` comes first; if it returns True, no test runs
    arguments: tuple[str, ...] = ()
    marker: str = MARKER


@dataclass(frozen=True)
class Version:
    """One text of the target's file."""

    content: bytes
    marks: tuple[tuple[int, int], ...] = ()  # line and column of the statements to watch


@dataclass(frozen=True)
class Patience:
    seconds: float
    renewed: bool = False  # whether each sign of life starts the wait again


class Runner:
    def __init__(self, project: Project, tree: str, lease: Lease, track_files: bool = False) -> None:
        self.project, self.tree = project, tree
        self._lease, self._track_files = lease, track_files

    async def tests(self, version: Version, job: Job, patience: Patience, given: bytes = b"") -> Report:
        """A job's task finds `given` in the channel's file of that name, and may leave an `answer` beside it."""
        async with self._holding(version) as scratch:
            (scratch.spare / "given").write_bytes(given)
            arguments = ("-q", "--tb=short", "--color=no", *job.arguments)
            arguments = (*self.project.arguments, *arguments, "--no-summary", f"--rootdir={self._folder(scratch)}")
            (scratch.spare / "job.json").write_bytes(
                msgspec.json.encode(msgspec.structs.replace(job, arguments=arguments))
            )
            started = time.monotonic()
            command = (self.project.interpreter.executable, "-m", "audition_guest")
            exit_ = await self._launch(scratch, command, self._folder(scratch), _overdue(patience, scratch))
            return self._report(scratch, version, exit_, time.monotonic() - started)

    async def command(self, version: Version, command: Sequence[str], folder: str, seconds: float) -> Exit:
        async with self._holding(version) as scratch:
            return await self._launch(scratch, command, scratch.tree / folder, launch.after(seconds))

    @contextlib.asynccontextmanager
    async def _holding(self, version: Version) -> AsyncIterator[Scratch]:
        async with self._lease() as scratch:
            self._furnish(scratch, version)
            yield scratch

    def _furnish(self, scratch: Scratch, version: Version) -> None:
        target = scratch.tree / self.project.target
        if target.is_symlink():
            target.unlink()
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(version.content)
        for compiled in (target.parent / "__pycache__").glob("*.pyc"):
            if compiled.name.startswith(f"{target.stem}."):
                compiled.unlink()
        write_place(self.project, scratch, version.marks, self._track_files)

    def _folder(self, scratch: Scratch) -> Path:
        return scratch.tree / self.project.folder

    async def _launch(self, scratch: Scratch, command: Sequence[str], cwd: Path, overdue: Callable[[], bool]) -> Exit:
        cwd.mkdir(parents=True, exist_ok=True)
        variables, confinement = self.project.variables(scratch), self.project.confinement(scratch)
        exit_ = await launch.run(command, cwd, variables, confinement, overdue)
        return replace(exit_, output=exit_.output.replace(f"{scratch.tree}/", ""))

    def _report(self, scratch: Scratch, version: Version, exit_: Exit, seconds: float) -> Report:
        target = scratch.tree / self.project.target
        here = msgspec.json.encode(f"{scratch.tree}/")[1:-1]
        return Report(
            exit_,
            seconds,
            hits=(scratch.spare / "hits").stat().st_size,
            marks=(scratch.spare / "marks").read_bytes()[: len(version.marks)],
            loaded=frozenset(map(_source_of, os.fsdecode((scratch.spare / "loaded").read_bytes()).splitlines())),
            answer=(scratch.spare / "answer").read_bytes(),
            intact=target.is_file() and target.read_bytes() == version.content,
        ).read((scratch.spare / "events").read_bytes().replace(here, b""))


def write_place(
    project: Project, scratch: Scratch, marks: Sequence[tuple[int, int]] = (), track_files: bool = False
) -> None:
    """Write all that the guest expects to find when Python starts."""
    copy = project.installed_copy
    place = {
        "checkout": str(project.root),
        "scratch": str(scratch.tree),
        "target": project.target,
        "installed_copy": str(copy[1]) if copy else None,
        "track_files": track_files,
    }
    files = {
        "place.json": msgspec.json.encode(place),
        "marks.json": msgspec.json.encode({"positions": marks[:MAX_MARKS]}),
        "marks": bytes(MAX_MARKS),
        **dict.fromkeys(("events", "hits", "loaded", "answer"), b""),
    }
    for name, content in files.items():
        (scratch.spare / name).write_bytes(content)


def _overdue(patience: Patience, scratch: Scratch) -> Callable[[], bool]:
    heard, overdue = 0, launch.after(patience.seconds)

    def silent_too_long() -> bool:
        nonlocal heard, overdue
        if (size := (scratch.spare / "events").stat().st_size) > heard:
            heard, overdue = size, launch.after(patience.seconds)
        return overdue()

    return silent_too_long if patience.renewed else overdue


def _source_of(path: str) -> str:
    return re.sub(r"__pycache__/([^./]+)\..*pyc.*$", r"\1.py", path)
