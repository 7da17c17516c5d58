"""The calls of a name in the project's files. They are found as text, since parsing every file would take too long."""

import ast
import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from audition.model.turns import in_turns
from audition.python.text import parse

_MOST_CALLS = 200  # of one name
_LONGEST_CALL = 400  # characters


class CallSites:
    def __init__(self, texts: Sequence[str], hide: Callable[[str], str]) -> None:
        """`hide` masks secrets, which a file of local settings may hold."""
        self._texts, self._hide = texts, hide
        self._found: dict[str, list[ast.Call]] = {}
        self._steps: dict[str, list[str]] = {}

    def of(self, name: str) -> list[ast.Call]:
        """Some from each file, each without what stands before the name. Their trees must not be changed."""
        if name not in self._found:
            start = re.compile(rf"{re.escape(name)}\((?<![\w].{{{len(name) + 1}}})")
            by_file = (_texts_after(start, text) for text in self._texts if f"{name}(" in text)
            codes = dict.fromkeys(filter(None, map(_call_that_begins, islice(in_turns(by_file), _MOST_CALLS))))
            self._found[name] = [call for code in codes if (call := _parsed(self._hide(code)))]
        return self._found[name]

    def import_of(self, name: str) -> str | None:
        """The import by which the most files get this name."""
        if not name.isidentifier():
            return None
        listed = rf"(?:\((?:[^)]*[\s,])?|(?:[^\n(#]*[ ,])?)(?<!as ){name}\b(?! as )"
        pattern = re.compile(rf"^(?:from (\w[\w.]*) import {listed}|import {name}$)", re.M)
        modules = Counter(found[1] for text in self._texts if name in text and (found := pattern.search(text)))
        for module, _ in modules.most_common(1):
            return f"from {module} import {name}" if module else f"import {name}"
        return None

    def as_steps(self, callee: str) -> list[str]:
        """`callee` is the start of a place, and so may be no name."""
        if callee not in self._steps:
            self._steps[callee] = [ast.unparse(call) for call in self.of(callee)] if callee.isidentifier() else []
        return self._steps[callee]


def _texts_after(start: re.Pattern[str], file: str) -> Iterator[str]:
    for found in start.finditer(file):
        if not file.endswith(("def ", "class "), 0, found.start()):
            yield file[found.start() : found.start() + _LONGEST_CALL]


def _call_that_begins(text: str) -> str | None:
    starts = (text[: bracket.end()] for bracket in re.finditer(r"\)", text))
    return next((start for start in starts if start.count("(") <= start.count(")") and _parsed(start)), None)


def _parsed(text: str) -> ast.Call | None:
    with contextlib.suppress(SyntaxError):  # the bracket was in a text or a comment
        match parse(text).body:
            case [ast.Expr(ast.Call(ast.Name()) as call)]:
                return call
    return None
