"""What a piece of code does beyond returning: to files, rows, mocks, signals, output and the log."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .. import channel, unpatched
from ..unpatched import os
from . import code_as_data, databases, kinds, logs, notes, signals
from .masks import hide_lines_in_logs, masked, without_frames
from .messages import EFFECT, PRINTED, Outcome
from .subjects import MODE, PRINTED_ERROR
from .views import Allowance, Viewer

WRITING = os.O_WRONLY | os.O_RDWR
# By event, which of its arguments are paths that it may change.
_PATHS_CHANGED = {
    **dict.fromkeys(("open", "os.remove", "os.truncate", "os.mkdir", "os.chmod"), slice(1)),
    **dict.fromkeys(("os.link", "os.symlink"), slice(1, 2)),
    "os.rename": slice(2),
}
_MAX_FILES = 200
_MAX_BYTES = 2_000_000
# A UUID, a time or a temporary file's letters. A date has eight digits and stays, since every version has the same.
_UNIQUE_NAME = re.compile(r"[0-9a-f]{8}[0-9a-f-]{8,}|\d{9,}|(?<=tmp)[a-z0-9_]{8}")
_SYSTEM = (("os", ""), ("os.path", ""), ("time", ""), ("builtins", ""), ("pathlib", "Path"))
_LOOKING = re.compile(r"\b([lf]?stat|l?exists|access|is\w+|get\w+|read\w*|\w+path|listdir|time|monotonic|__\w+__)$")
_recordings: list[Recording] = []  # several at once only where threads or tasks overlap
_is_listening = False


class _File(NamedTuple):
    """What is at a path. A folder counts as an empty file."""

    content: bytes | None = None
    mode: str | None = None
    link: str | None = None  # where it leads, if it is a symbolic link


class Recording:
    def __init__(self) -> None:
        self.is_cut = False  # some effect was too large to be seen whole. Known only once the block has ended
        self.files: dict[str, _File] = {}  # as each was before it was first touched
        self.mock_calls: dict[int, tuple[Any, list[Any]]] = {}
        self.rows, self.notes = databases.Rows(), notes.Notes()


@contextlib.contextmanager
def recorded(outcome: Outcome, names: Mapping[str, Any], recording: Recording) -> Iterator[None]:
    """Add the block's effects to `outcome`. Each is named by code that reads it, through `names` where that can be."""
    listen()
    printed, errors = list[str](), list[str]()
    _recordings.append(recording)
    notes.taking.append(recording.notes)
    try:
        with _copying(sys.stdout, printed), _copying(sys.stderr, errors), logs.noting_warnings():  # noqa: SIM117
            with recording.rows.recorded():
                yield
    finally:
        _recordings.remove(recording)
        notes.taking.remove(recording.notes)
        viewer = Viewer(parts=5_000, allowance=Allowance(100_000))
        for code, found in (*_changed_files(recording, names), *recording.rows.changed(names)):
            outcome[EFFECT + code] = viewer.of(found)
        recording.is_cut |= not viewer.saw_all or recording.rows.is_cut or recording.notes.is_cut
        for mock, calls in list(recording.mock_calls.values()):
            earlier = outcome.setdefault(EFFECT + _calls_on(mock, names), ["items", "list", []])
            earlier[2] += calls
        for subject, pieces in ((PRINTED, printed), (PRINTED_ERROR, errors)):
            if pieces:
                outcome[subject] = outcome.get(subject, "") + masked(without_frames("".join(pieces)))
        recording.notes.add_to(outcome)


def _changed_files(recording: Recording, names: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    """Code that reads each thing that has changed about a file, and what that gives."""
    readings: dict[str, list[object]] = {}  # several files share a name if theirs differ only where it is masked
    for path, before in list(recording.files.items()):
        after = _file_at(path)
        recording.is_cut |= len(after.content or b"") == _MAX_BYTES or len(recording.files) == _MAX_FILES
        for code, found in _changes(_path_as_code(path, names), before, after) if after != before else ():
            readings.setdefault(code, []).append(found)
    for code, (first, *others) in readings.items():
        yield f"from pathlib import Path\n{code}", first
        if others:
            yield f"<each further {code}>", others


def _changes(file: str, before: _File, after: _File) -> Iterator[tuple[str, object]]:
    if after.link != before.link:
        yield f"{file}.is_symlink() and str({file}.readlink())", after.link or False
    if after.content and after.content != before.content:
        try:
            yield f"{file}.read_text()", after.content.decode()
        except UnicodeDecodeError:
            yield f"{file}.read_bytes()", after.content
    elif after.content != before.content:
        yield f"{file}.exists()", after.content is not None
    if after.mode:
        yield f"oct({file}{MODE} & 0o7777)", after.mode


def listen() -> None:
    """Hook into the libraries that have been imported by now."""
    global _is_listening
    if not _is_listening:
        _is_listening = True
        sys.addaudithook(_audit)
        databases.find_open_connections()
        hide_lines_in_logs()
        logs.hook()
    signals.hook_new_classes()
    databases.hook_libraries()
    mixin = getattr(sys.modules.get("unittest.mock"), "CallableMixin", None)
    if mixin and mixin._increment_mock_call.__module__ != __name__:
        count = mixin._increment_mock_call

        def count_and_note(self: Any, /, *args: Any, **named: Any) -> None:
            for recording in _recordings if not _only_looks(self) else ():
                viewer = Viewer(parts=500, allowance=Allowance(10_000))
                recording.mock_calls.setdefault(id(self), (self, []))[1].append(viewer.of((args, named)))
                recording.is_cut |= not viewer.saw_all
            count(self, *args, **named)

        mixin._increment_mock_call = count_and_note


def _only_looks(mock: Any) -> bool:
    """Whether it stands in for the system, and is asked something. What comes of the answer shows elsewhere."""
    top = _top_of(mock)
    holders = (getattr(sys.modules.get(module), name, sys.modules.get(module)) for module, name in _SYSTEM)
    is_system = any(getattr(holder, "__dict__", {}).get(top._mock_name) is top for holder in holders)
    return is_system and bool(_LOOKING.search(mock._extract_mock_name()))


def _top_of(mock: Any) -> Any:
    while mock._mock_new_parent is not None:
        mock = mock._mock_new_parent
    return mock


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event.startswith("sqlite3.connect"):
        databases.hook_libraries()  # this very call may have imported them
        databases.note_connection(event, arguments[0])
    if not _recordings or event not in _PATHS_CHANGED:
        return
    code_as_data.audit(event, arguments)
    if event != "open" or arguments[2] & WRITING:
        for name in arguments[_PATHS_CHANGED[event]]:
            if isinstance(name, (str, bytes, os.PathLike)):
                _note_file(unpatched.path.abspath(os.fsdecode(name)))


def _note_file(path: str) -> None:
    is_ours = channel.FOLDER and path.startswith(f"{channel.FOLDER}/")
    if is_ours or path.startswith("/dev/") or "__pycache__" in path or path.endswith(".log"):
        return
    for recording in _recordings:
        if path not in recording.files and len(recording.files) < _MAX_FILES:
            recording.files[path] = _file_at(path)


def _file_at(path: str) -> _File:
    link = content = mode = None
    with contextlib.suppress(OSError, ValueError):
        link = os.readlink(path)
    with contextlib.suppress(OSError, ValueError):
        mode, content = oct(os.stat(path).st_mode & 0o7777), b""
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            content = os.pread(descriptor, _MAX_BYTES, 0)
        finally:
            os.close(descriptor)
    return _File(content, mode, link)


def _path_as_code(path: str, names: Mapping[str, Any]) -> str:
    is_path = (name for name, value in names.items() if type(value).__name__ in ("str", "PosixPath", "LocalPath"))
    places = sorted(((str(names[name]), name) for name in is_path if kinds.is_public(name)), reverse=True)
    for place, name in places:
        if len(place) > 1 and f"{path}/".startswith(f"{place}/"):
            rest = _UNIQUE_NAME.sub("*", masked(path[len(place) + 1 :]))
            return f"Path({name}, {rest!r})" if rest else f"Path({name})"
    return f"Path({_UNIQUE_NAME.sub('*', masked(path.removeprefix(f'{os.getcwd()}/')))!r})"


def _calls_on(mock: Any, names: Mapping[str, Any]) -> str:
    """Code that lists the mock's calls if a variable holds the mock, and otherwise a description."""
    top, label = _top_of(mock), mock._extract_mock_name()
    name = next((name for name, value in names.items() if value is top), None)
    below = label.removeprefix(top._extract_mock_name())
    if name is None or not all(map(str.isidentifier, f"{name}{below}".split("."))):
        return f"<the calls on the mock {' '.join(masked(label).split())}>"
    return f"[(call.args, call.kwargs) for call in {name}{below}.call_args_list]"


@contextlib.contextmanager
def _copying(stream: Any, pieces: list[str]) -> Iterator[None]:
    """The stream stays the same object, since tests compare and replace it."""
    attributes = getattr(stream, "__dict__", None)
    if attributes is None or "write" in attributes:
        yield
        return
    write = stream.write

    def write_and_note(text: str) -> Any:
        written = write(text)
        if isinstance(text, str) and not logs.takes_output(text, sys._getframe(1)):
            pieces.append(text)
        return written

    attributes["write"] = write_and_note
    try:
        yield
    finally:
        attributes.pop("write", None)
