"""Audition's side of the folder through which it talks to the guest."""

import os
import re
from collections.abc import Callable
from dataclasses import replace

import msgspec

from audition.model.scratch import Scratch
from audition.platform import launch
from audition.testing.running.job import Job, Patience, Version
from audition.testing.running.project import Project
from audition.testing.running.report import Report

_MAX_MARKS = 4096
_SOURCE_READ = "?source"


def announce(project: Project, scratch: Scratch, marks: tuple[tuple[int, int], ...] = ()) -> None:
    """Write all that the guest expects to find when Python starts."""
    copy = project.installed_copy
    place = {
        "checkout": str(project.root),
        "scratch": str(scratch.tree),
        "target": project.target,
        "installed_copy": str(copy[1]) if copy else None,
    }
    files = {
        "place.json": msgspec.json.encode(place),
        "marks.json": msgspec.json.encode({"positions": marks[:_MAX_MARKS]}),
        "marks": bytes(_MAX_MARKS),
        **dict.fromkeys(("events", "hits", "loaded", "answer"), b""),
    }
    for name, content in files.items():
        _write(scratch, name, content)


def furnish(project: Project, scratch: Scratch, version: Version, job: Job | None = None, given: bytes = b"") -> None:
    target = scratch.tree / project.target
    if target.is_symlink():
        target.unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
    _overwrite(str(target), version.content)
    for compiled in (target.parent / "__pycache__").glob("*.pyc"):
        if compiled.name.startswith(f"{target.stem}."):
            compiled.unlink()
    announce(project, scratch, version.marks)
    if job:
        style = ("-q", "--tb=short", "--color=no", "--no-summary", f"--rootdir={scratch.tree / project.folder}")
        whole = msgspec.structs.replace(job, arguments=(*project.arguments, *style, *job.arguments))
        for name, content in (
            ("job.json", msgspec.json.encode(whole)),
            ("swap.json", msgspec.json.encode(version.swap)),
            ("given", given),
        ):
            _write(scratch, name, content)


def report(project: Project, scratch: Scratch, version: Version, ended: launch.Exit, seconds: float) -> Report:
    target, opened = scratch.tree / project.target, files_read(scratch)
    inside = f"{scratch.tree}/"
    return Report(
        without_scratch_paths(scratch, ended),
        seconds,
        hits=(scratch.spare / "hits").stat().st_size,
        marks=(scratch.spare / "marks").read_bytes()[: len(version.marks)],
        loaded=frozenset(path.removeprefix(inside) for path in opened if path.startswith(inside)),
        outside=frozenset(path for path in opened if os.path.isabs(path) and not path.startswith(inside)),
        source_read=_SOURCE_READ in opened,
        answer=(scratch.spare / "answer").read_bytes(),
        intact=target.is_file() and target.read_bytes() == version.content,
    ).read((scratch.spare / "events").read_bytes().replace(msgspec.json.encode(inside)[1:-1], b""))


def files_read(scratch: Scratch) -> set[str]:
    log = os.fsdecode((scratch.spare / "loaded").read_bytes())
    return set(re.sub(r"__pycache__/([^./\n]+)\..*pyc.*$", r"\1.py", log, flags=re.M).split("\n"))


def without_scratch_paths(scratch: Scratch, ended: launch.Exit) -> launch.Exit:
    return replace(ended, output=ended.output.replace(f"{scratch.tree}/", ""))


def overdue(scratch: Scratch, patience: Patience, on_result: Callable[[int, int], None] | None) -> Callable[[], bool]:
    """The launcher asks this ten times a second, so it also passes on how many tests have passed, of how many run."""
    heard, is_late = 0, launch.after(patience.seconds)

    def ask() -> bool:
        nonlocal heard, is_late
        if (size := (scratch.spare / "events").stat().st_size) > heard:
            heard, is_late = size, launch.after(patience.seconds) if patience.renewed else is_late
            if on_result:
                events = (scratch.spare / "events").read_bytes()
                on_result(events.count(b'"ending": "passed"'), events.count(b'"event": "finished"'))
        return is_late()

    return ask


def _write(scratch: Scratch, name: str, content: bytes) -> None:
    _overwrite(f"{scratch.spare}/{name}", content)


def _overwrite(path: str, content: bytes) -> None:
    # Not by truncating first: ext4 then flushes the file on close, and a warm process has `marks` mapped.
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as stream:
        stream.write(content)
        stream.truncate()
