"""Note which statements run and which ways their branches take, in any process, by marks that are compiled in."""

from __future__ import annotations

import builtins
import mmap
import operator
from importlib.machinery import SourceFileLoader
from types import CodeType

from . import channel, unpatched
from .after_import import after_import
from .instrumenting import LOG, OPERAND, PRESUME, RETRACT, instrument
from .parsing import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PASS_ON = operator.itemgetter(0)  # an operand, while nobody listens. It adds no frame, and next to no time
plainly_imported: set[str] = set()  # the files that Python's own loader has imported, rewriting nothing
_before_presuming: dict[int, int] = {}  # by mark


def install() -> None:
    open_log()
    from_cache = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        if type(self) is not SourceFileLoader:  # a subclass rewrites the code in its own way
            return from_cache(self, fullname)
        plainly_imported.add(self.path)
        may_be_changed = self.path.rpartition("/")[2] in channel.changed_names
        if may_be_changed and (path := unpatched.path.realpath(self.path)) in channel.changed:
            return compiled(self.get_data(self.path), path)  # never through bytecode, which may be another candidate's
        return from_cache(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    after_import("_pytest.assertion.rewrite", lambda module: _keep_from_pytest(module.AssertionRewritingHook))


def open_log() -> None:
    with unpatched.open_file(f"{channel.FOLDER}/marks", "r+b") as file:
        log = mmap.mmap(file.fileno(), 0)

    def presume(number: int, value: object) -> object:
        _before_presuming[number], log[number] = log[number], 1
        return value

    def retract(number: int) -> None:
        if _before_presuming.pop(number, 1) == 0:
            log[number] = 0

    vars(builtins).update({LOG: log, PRESUME: presume, RETRACT: retract, OPERAND: PASS_ON})


def _keep_from_pytest(hook: Any) -> None:
    """pytest compiles some source itself, without marks: a file like `ab_test.py`, or the package of a plugin."""
    should_rewrite = hook._should_rewrite

    def unless_marked(self: object, name: str, file: str, state: object) -> bool:
        if not should_rewrite(self, name, file, state):
            return False
        path = unpatched.path.realpath(file)
        return path not in channel.changed or not any(marked == path for marked, _, _ in channel.read("marks.json"))

    hook._should_rewrite = unless_marked


def take() -> int:
    """A number that stands for the marks that have been set since the last time; 0 if none has."""
    return int.from_bytes(_cleared(), "little")


def take_places() -> tuple[int, ...]:
    return tuple(place for place, ran in enumerate(_cleared()) if ran)


def seen() -> bytes:
    """A byte for each mark, up to the last that is set."""
    ran: bytes = getattr(builtins, LOG)[:].rstrip(b"\0")
    return ran


def restore(ran: bytes) -> None:
    getattr(builtins, LOG)[: len(ran)] = ran


def _cleared() -> bytes:
    restore(bytes(len(ran := seen())))
    return ran


def compiled(source: str | bytes, path: str) -> CodeType:
    numbers: dict[tuple[int, int], list[int]] = {}
    for number, (file, line, column) in enumerate(channel.read("marks.json")):
        if file == path:
            numbers.setdefault((line, column), []).append(number)
    if not numbers:
        return compile(source, path, "exec", dont_inherit=True)
    tree = parse(source, path)
    instrument(tree, numbers)
    return compile(tree, path, "exec", dont_inherit=True)
