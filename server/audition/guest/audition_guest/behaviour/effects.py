"""What a piece of code does beyond returning: files written, rows changed, calls on mocks, and text printed."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from .. import channel, unpatched
from ..unpatched import os
from . import code_as_data, databases, kinds
from .masks import hide_lines_in_logs, masked
from .messages import EFFECT, PRINTED, Outcome
from .views import Allowance, Viewer

WRITING = os.O_WRONLY | os.O_RDWR
# By event, how many of its first arguments are paths whose content it may change.
_PATHS_CHANGED = {"open": 1, "os.remove": 1, "os.truncate": 1, "os.mkdir": 1, "os.rename": 2}
_MAX_FILES = 200
_MAX_BYTES = 2_000_000
# A UUID, a time or a temporary file's letters. A date has eight digits and stays, since every version has the same.
_UNIQUE_NAME = re.compile(r"[0-9a-f]{8}[0-9a-f-]{8,}|\d{9,}|(?<=tmp)[a-z0-9_]{8}")
_recordings: list[Recording] = []  # several at once only where threads or tasks overlap
_is_listening = False


class Recording:
    def __init__(self) -> None:
        self.is_cut = False  # some effect was too large to be seen whole. Known only once the block has ended
        self.files: dict[str, bytes | None] = {}  # as each was before it was first touched
        self.mock_calls: dict[int, tuple[Any, list[Any]]] = {}
        self.printed: list[str] = []
        self.rows = databases.Rows()


@contextlib.contextmanager
def recorded(outcome: Outcome, names: Mapping[str, Any], recording: Recording) -> Iterator[None]:
    """Add the block's effects to `outcome`. Each is named by code that reads it, through `names` where that can be."""
    listen()
    _recordings.append(recording)
    try:
        with _copying_output(recording.printed), recording.rows.recorded():
            yield
    finally:
        _recordings.remove(recording)
        viewer = Viewer(parts=5_000, allowance=Allowance(100_000))
        written: dict[str, list[object]] = {}  # several files share a name if theirs differ only where it is masked
        for path, before in list(recording.files.items()):
            if (after := _content(path)) != before:
                code, shown = _as_read(path, after, names)
                written.setdefault(code, []).append(shown)
            recording.is_cut |= len(after or b"") == _MAX_BYTES
        for code, (first, *others) in written.items():
            outcome[EFFECT + code] = viewer.of(first)
            if others:
                outcome[f"{EFFECT}<each further {code.splitlines()[-1]}>"] = viewer.of(others)
        for code, rows in recording.rows.changed(names):
            outcome[EFFECT + code] = viewer.of(rows)
        recording.is_cut |= not viewer.saw_all or recording.rows.is_cut or len(recording.files) == _MAX_FILES
        for mock, calls in list(recording.mock_calls.values()):
            earlier = outcome.setdefault(EFFECT + _calls_on(mock, names), ["items", "list", []])
            earlier[2] += calls
        if recording.printed:
            outcome[PRINTED] = outcome.get(PRINTED, "") + masked("".join(recording.printed))


def listen() -> None:
    """Hook into the libraries that have been imported by now."""
    global _is_listening
    if not _is_listening:
        _is_listening = True
        sys.addaudithook(_audit)
        databases.find_open_connections()
        hide_lines_in_logs()
    databases.hook_libraries()
    mixin = getattr(sys.modules.get("unittest.mock"), "CallableMixin", None)
    if mixin and mixin._increment_mock_call.__module__ != __name__:
        count = mixin._increment_mock_call

        def count_and_note(self: Any, /, *args: Any, **named: Any) -> None:
            for recording in _recordings:
                viewer = Viewer(parts=500, allowance=Allowance(10_000))
                recording.mock_calls.setdefault(id(self), (self, []))[1].append(viewer.of((args, named)))
                recording.is_cut |= not viewer.saw_all
            count(self, *args, **named)

        mixin._increment_mock_call = count_and_note


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event.startswith("sqlite3.connect"):
        databases.note_connection(event, arguments[0])
    if not _recordings or event not in _PATHS_CHANGED:
        return
    code_as_data.audit(event, arguments)
    if event != "open" or arguments[2] & WRITING:
        for name in arguments[: _PATHS_CHANGED[event]]:
            if isinstance(name, (str, bytes, os.PathLike)):
                _note_file(unpatched.path.abspath(os.fsdecode(name)))


def _note_file(path: str) -> None:
    if path.startswith(("/dev/", f"{channel.FOLDER}/")) or "__pycache__" in path or path.endswith(".log"):
        return
    for recording in _recordings:
        if path not in recording.files and len(recording.files) < _MAX_FILES:
            recording.files[path] = _content(path)


def _content(path: str) -> bytes | None:
    """None for a file that does not exist; a folder counts as an empty file."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (OSError, ValueError):
        return None
    try:
        return os.pread(descriptor, _MAX_BYTES, 0)
    except OSError:
        return b""
    finally:
        os.close(descriptor)


def _as_read(path: str, content: bytes | None, names: Mapping[str, Any]) -> tuple[str, object]:
    """Code that reads the file, and what that gives."""
    file = _path_as_code(path, names)
    if not content:
        return f"from pathlib import Path\n{file}.exists()", content is not None
    try:
        return f"from pathlib import Path\n{file}.read_text()", content.decode()
    except UnicodeDecodeError:
        return f"from pathlib import Path\n{file}.read_bytes()", content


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
    top, label = mock, mock._extract_mock_name()
    while top._mock_new_parent is not None:
        top = top._mock_new_parent
    name = next((name for name, value in names.items() if value is top), None)
    below = label.removeprefix(top._extract_mock_name())
    if name is None or not all(map(str.isidentifier, f"{name}{below}".split("."))):
        return f"<the calls on the mock {' '.join(masked(label).split())}>"
    return f"[(call.args, call.kwargs) for call in {name}{below}.call_args_list]"


@contextlib.contextmanager
def _copying_output(printed: list[str]) -> Iterator[None]:
    """The stream stays the same object, since tests compare and replace it."""
    stream: Any = sys.stdout
    attributes = getattr(stream, "__dict__", None)
    if attributes is None or "write" in attributes:
        yield
        return
    write = stream.write

    def write_and_note(text: str) -> Any:
        written = write(text)
        printed.append(text if isinstance(text, str) else "")
        return written

    attributes["write"] = write_and_note
    try:
        yield
    finally:
        attributes.pop("write", None)
