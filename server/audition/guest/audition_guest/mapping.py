"""Tell Audition what each test uses, for its map: the functions that it runs, and the files that those read."""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FrameType
from typing import Any

from . import channel, reads, tracing, unpatched
from .messages import ANYONE, TOP_LEVEL, Traced
from .prologues import Prologues

_IS_FUNCTION = 0x1  # the flag that the code of a module or of a class's body lacks
# These open files and list folders to find code or to quote it. What then runs is traced anyway.
_LOADERS = (
    "<frozen importlib",
    "/_pytest/",
    "/unittest/loader.py",
    "/traceback.py",
    "warnings.py",
    "/doctest.py",
    "/audition_guest/",
)
_MAY_START_PYTHON = re.compile(r"python|\.py\b|\.sh\b")
_words, _has_space = re.compile(r"[^\W\d]\w*").findall, re.compile(r"\s").search


class Mapper:
    def __init__(self, scratch: str) -> None:
        self._inside = f"{scratch}/"
        self._numbers: dict[int, tuple[int, CodeType]] = {}  # by id; holding the code keeps its id from reuse
        self._next_number = itertools.count()
        self._begin()
        self._is_past_start, self._is_on = False, True
        self._prologues = None
        self._start_again: Callable[[], None] = tracing.start_again
        if sys.version_info[:2] == (3, 11) and sys.implementation.name == "cpython":
            self._prologues = Prologues(self._inside, self._on_run, self._on_unwatched)
            self._prologues.install()
            self._start_again = self._prologues.clear
        else:
            tracing.watch(self._on_run)
        sys.addaudithook(self._on_audit)

    def code_that_ran(self) -> list[CodeType] | None:
        """So far. None if more may have."""
        return None if self._is_unseen() else [code for _, code in self._numbers.values()]

    def traced(self, code: CodeType) -> CodeType:
        """For code that gets into a function without being imported."""
        return self._prologues.added_to(code) if self._prologues is not None else code

    def resume(self) -> None:
        """For a fork, whose log of starts is empty again."""
        self._python_starts = channel.python_starts()

    def stop(self) -> None:
        self._is_on = False
        tracing.stop()

    def end_of_start(self) -> None:
        if not self._is_past_start:
            self.end_of("")

    def end_of(self, test: str, names: Iterable[str] = ()) -> None:
        """Report all that has run and been read since the last report."""
        is_unseen = self._is_unseen()
        ran, on_import, new, read = self._ran, self._on_import, self._new, self._reads
        self._begin()
        self._is_past_start = True
        traced = Traced(test, tuple(ran), tuple(on_import), tuple(new), tuple(read), " ".join(names), is_unseen)
        channel.emit(traced, "traces")
        self._start_again()

    def _is_unseen(self) -> bool:
        self._has_child |= channel.python_starts() > self._python_starts
        return self._has_child or tracing.is_replaced()

    def _begin(self) -> None:
        self._ran: set[int] = set()
        self._on_import: set[int] = set()
        self._new: list[tuple[int, str, str, str]] = []
        self._reads: set[tuple[int, str]] = set()
        self._has_imported = self._has_child = False
        self._python_starts = channel.python_starts()

    def _on_run(self, code: CodeType) -> None:
        if not (self._is_on and code.co_filename.startswith(self._inside)):
            return
        self._ran.add(number := self._number_of(code))
        # What a module calls as it loads matters to every test, even if this one has run it before.
        if code.co_name == TOP_LEVEL and self._is_past_start:
            self._has_imported = True
            self._start_again()
        if self._has_imported and any(map(self._is_own_module, _callers(sys._getframe(1)))):
            self._on_import.add(number)

    def _on_unwatched(self, code: CodeType) -> None:
        self._on_import.add(self._number_of(code))

    def _is_own_module(self, code: CodeType) -> bool:
        # A script such as manage.py runs the tests from its top level, so only those that were imported count.
        return code.co_name == TOP_LEVEL and code.co_filename.startswith(self._inside) and not _is_script(code)

    def _number_of(self, code: CodeType) -> int:
        if id(code) not in self._numbers:
            self._numbers[id(code)] = (number := next(self._next_number)), code
            path = unpatched.path.normpath(code.co_filename)[len(self._inside) :]
            self._new.append((number, path, _name_of(code), " ".join(set(_mentions(code)))))
        return self._numbers[id(code)][0]

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_on:
            return
        if event in ("open", "sqlite3.connect"):
            for name in reads.files_read(event, arguments):
                self._on_read(name, sys._getframe(1), is_code=name.endswith((".py", ".pyc")))
        elif event in ("os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            self._on_read(unpatched.os.fsdecode(arguments[0] or "."), sys._getframe(1), is_code=True)
        elif event == "exec" and self._prologues is not None:
            self._prologues.before_exec(arguments[0])
        elif event in ("os.fork", "os.forkpty"):
            self._has_child |= "/audition_guest/" not in sys._getframe(1).f_code.co_filename
        elif event in ("subprocess.Popen", "os.system", "os.posix_spawn"):  # `python -I` would not announce itself
            self._has_child |= bool(_MAY_START_PYTHON.search(repr(arguments[:2])))

    def _on_read(self, name: str, frame: FrameType, is_code: bool) -> None:
        """A library may keep what it reads for later tests, so its data counts for anyone."""
        reader, is_through_library, is_quoted = ANYONE, False, False
        for code in _callers(frame):
            if is_code and any(loader in code.co_filename for loader in _LOADERS):
                return
            if code.co_filename.startswith(self._inside):
                reader = self._number_of(code) if is_code or not is_through_library else ANYONE
                break
            is_through_library |= "-packages/" in code.co_filename
            is_quoted |= code.co_filename.endswith("/linecache.py")  # as by `inspect.getsource`. It keeps the text
        if (path := reads.path_worth_logging(name)) and not (is_code and reader == ANYONE):
            self._reads.add((ANYONE if is_quoted else reader, f"{path}/".removeprefix(self._inside).rstrip("/")))


def _callers(frame: FrameType | None) -> Iterator[CodeType]:
    while frame:
        yield frame.f_code
        frame = frame.f_back


def _is_script(code: CodeType) -> bool:
    return code.co_filename == getattr(sys.modules["__main__"], "__file__", None)


def _name_of(code: CodeType) -> str:
    """The name of the outermost function around this code. Before Python 3.11, only its own plain name is known."""
    name, is_nested, _ = getattr(code, "co_qualname", code.co_name).partition(".<locals>")
    return str(name) if is_nested or code.co_flags & _IS_FUNCTION else TOP_LEVEL


def _mentions(code: CodeType) -> Iterator[str]:
    """The code's names, and the words in its short strings, which may name an attribute, a variable or a file."""
    strings = (part for part in code.co_consts if isinstance(part, str) and len(part) < 100 and not _has_space(part))
    yield from _words(" ".join((*code.co_names, *code.co_freevars, *strings)))
    for part in code.co_consts if code.co_flags & _IS_FUNCTION else ():
        if isinstance(part, CodeType):
            yield from _mentions(part)
