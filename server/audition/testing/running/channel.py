"""Audition's side of the folder through which it talks to the guest."""

import dataclasses
import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from audition.guest.audition_guest.channel import (
    ALTERED,
    BY_CHANCE,
    CHILD_STARTED,
    SERVICE_USED,
    SOURCE_READ,
    TRACE_LOST,
)
from audition.guest.audition_guest.messages import Job, Place, Swap
from audition.guest.audition_guest.secret_values import Secrets
from audition.model.scratch import Scratch
from audition.platform import launch
from audition.platform.files import overwrite
from audition.python.paths import is_test_file
from audition.testing.running.project import Project
from audition.testing.running.report import Report
from audition.testing.running.version import Version

# In a file's text, this becomes the path of the log of control hits. Code that runs under `python -I` or with an empty
# environment could not find that log in any other way. `repr` keeps it out of this file, which can be reviewed too.
HITS_PLACEHOLDER = repr("<audition: the log of hits>")


def write_paths(project: Project, scratch: Scratch, version: Version) -> None:
    """Write all that the guest expects to find when Python starts."""
    copy, sources = project.installed_copy, {project.target, *(path for path, _, _ in version.marks)}
    place = Place(
        checkout=str(project.root),
        scratch=str(scratch.tree),
        changed=[path for path in version.revision.files if path in sources or not is_test_file(path)],
        installed_copy=str(copy[1]) if copy else None,
        watch=version.watch,
        trace=version.trace,
        runner="on_pytest" if project.command.is_pytest else "on_unittest",
    )
    marks = [(str(scratch.tree / path), line, column) for path, line, column in version.marks]
    files = {
        "place.json": msgspec.json.encode(place),
        "private_files.json": msgspec.json.encode(_private_files(project, scratch)),
        "marks.json": msgspec.json.encode(marks),
        "marks": bytes(max(len(marks), 1)),  # an empty file cannot be mapped
        **dict.fromkeys(("events", "hits", "loaded", "ran", "answer", "starts", "traces", "collection"), b""),
    }
    for name, content in files.items():
        overwrite(scratch.spare / name, content)


def write_version(project: Project, scratch: Scratch, version: Version) -> None:
    # Removals come first. Where names ignore case, a rename from `a.py` to `A.py` would otherwise remove the new file.
    for path, content in sorted(_files(scratch, version).items(), key=lambda item: item[1] is not None):
        file = scratch.tree / path
        if content is None or file.is_symlink():
            file.unlink(missing_ok=True)
        if content is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            overwrite(file, content)
        # Python trusts bytecode by size and second, so another candidate's could pass for this one's.
        for compiled in (file.parent / "__pycache__").glob(f"{glob.escape(file.stem)}.*.pyc"):
            compiled.unlink()
    write_paths(project, scratch, version)


def write_job(
    project: Project, scratch: Scratch, version: Version, job: Job, given: bytes, swaps: Sequence[Swap] = ()
) -> None:
    write_version(project, scratch, version)
    arguments = _for_pytest(project, scratch, job) if project.command.is_pytest else project.arguments
    whole = dataclasses.replace(job, arguments=arguments)
    overwrite(scratch.spare / "job.json", msgspec.json.encode(whole))
    logging = [dataclasses.replace(swap, source=swap.source.replace(*_hits_log(scratch))) for swap in swaps]
    overwrite(scratch.spare / "swaps.json", msgspec.json.encode(logging))
    overwrite(scratch.spare / "given", given)


def _for_pytest(project: Project, scratch: Scratch, job: Job) -> tuple[str, ...]:
    style = ("-q", "--tb=short", "--color=no", f"--rootdir={scratch.tree / project.folder}")
    summary = () if job.budget else ("--no-summary",)  # a plugin that fails the whole session says why in the summary
    return (*project.arguments[2:], *style, *summary, *job.arguments)


def read_report(project: Project, scratch: Scratch, version: Version, ended: launch.Exit, seconds: float) -> Report:
    opened = files_read(scratch)
    loaded, outside = inside_and_outside(scratch, opened)
    return Report(
        dataclasses.replace(ended, output=fit_to_show(project, scratch, ended.output)),
        seconds,
        hits=(scratch.spare / "hits").stat().st_size,
        marks=(scratch.spare / "marks").read_bytes()[: len(version.marks)],
        loaded=frozenset(loaded),
        outside=frozenset(outside),
        ran=_functions_run(scratch) if version.trace else None,
        traces=[traces] if (traces := (scratch.spare / "traces").read_bytes()) else [],
        source_read=SOURCE_READ in opened,
        is_altered=ALTERED in opened,
        by_chance=BY_CHANCE in opened,
        child_started=CHILD_STARTED in opened,
        service_used=SERVICE_USED in opened,
        answer=(scratch.spare / "answer").read_bytes(),
        intact=all(_content(scratch.tree / path) == content for path, content in _files(scratch, version).items()),
    ).read((scratch.spare / "events").read_bytes().replace(msgspec.json.encode(f"{scratch.tree}/")[1:-1], b""))


def says_unfit(scratch: Scratch) -> bool:
    return (scratch.spare / "events").read_bytes().startswith(b"Unfit ")


def files_read(scratch: Scratch) -> set[str]:
    log = os.fsdecode((scratch.spare / "loaded").read_bytes())
    return set(re.sub(r"__pycache__/([^./\n]+)\..*pyc.*$", r"\1.py", log, flags=re.M).split("\n"))


def inside_and_outside(scratch: Scratch, opened: set[str]) -> tuple[set[str], set[str]]:
    """The project's own files, by relative path; and all the others."""
    root = f"{scratch.tree}/"
    inside = {path for path in opened if path.startswith(root)}
    return {path.removeprefix(root) for path in inside}, set(filter(os.path.isabs, opened - inside))


def fit_to_show(project: Project, scratch: Scratch, output: str) -> str:
    """What a process printed, without the variables' values or scratch's path."""
    secrets = Secrets(project.steady_variables, _private_files(project, scratch))
    return secrets.hide(output.replace(f"{scratch.tree}/", ""))


def _private_files(project: Project, scratch: Scratch) -> list[str]:
    return [str(scratch.tree / path) for path in project.private_files]


def _hits_log(scratch: Scratch) -> tuple[str, str]:
    """The placeholder, and the code that takes its place."""
    return HITS_PLACEHOLDER, ascii(str(scratch.spare / "hits"))


def _files(scratch: Scratch, version: Version) -> dict[str, bytes | None]:
    placeholder, hits = map(str.encode, _hits_log(scratch))
    return {path: content and content.replace(placeholder, hits) for path, content in version.revision.files.items()}


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() and file.name in os.listdir(file.parent) else None  # in that very case


def _functions_run(scratch: Scratch) -> dict[str, set[int]] | None:
    ran: dict[str, set[int]] = {}
    for line in os.fsdecode((scratch.spare / "ran").read_bytes()).split("\n"):
        number, _, path = line.partition(" ")
        if line == TRACE_LOST:
            return None
        if number.isdecimal():
            ran.setdefault(path, set()).add(int(number))
    return ran
