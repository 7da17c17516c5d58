"""Values as code that a user of the project could type. No private state is ever set, and no `repr` is trusted."""

from __future__ import annotations

import ast
import builtins
import contextlib
import enum
import itertools
import linecache
import math
import re
import sys
from collections.abc import Mapping
from types import BuiltinFunctionType, CodeType, FunctionType, MethodDescriptorType
from typing import Any

from ..parsing import parse
from ..prologues import without_prologue
from ..secret_values import as_code, hidden
from . import kinds
from .atoms import ATOMS
from .constructor_calls import constructor_call_for
from .masks import masked

_ALIASES = {"numpy": "np", "pandas": "pd"}
_MAX_DEPTH = 12
_MAX_PARTS = 300


class SourceWriter:
    """`names` are those of the module in which the code will run. Only `may_build` lets it try constructors."""

    def __init__(self, names: Mapping[str, Any], may_build: bool = True) -> None:
        self.imports: set[str] = set()
        self.is_exact = True  # whether all that was written is real code
        self._names, self._may_build, self._parts_left = names, may_build, _MAX_PARTS

    def value(self, value: Any, depth: int = 0) -> str:
        def each(parts: Any) -> list[str]:
            return [self.value(part, depth + 1) for part in itertools.islice(parts, _MAX_PARTS)]

        kind = type(value)
        self._parts_left -= 1 + (len(value) // 20 if kind in {str, bytes} else 0)
        if depth > _MAX_DEPTH or self._parts_left < 0 or not self.is_exact:
            return self._not_code()
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if kind is str:
            return self._text(value)
        if kind in ATOMS:
            is_huge = kind is int and value.bit_length() >= 10_000
            return self._not_code() if is_huge or hidden(repr(value)) != repr(value) else repr(value)
        if kind is list:
            return f"[{', '.join(each(value))}]"
        if kind is tuple:
            return f"({each(value)[0]},)" if len(value) == 1 else f"({', '.join(each(value))})"
        if kind is dict:
            return f"{{{', '.join(map(': '.join, zip(each(value), each(value.values()))))}}}"
        if kind is set:
            return f"{{{', '.join(sorted(each(value)))}}}" if value else "set()"
        if issubclass(kind, enum.Enum):
            is_single = value.name in type(value).__members__
            return self._name(kind) + (f".{value.name}" if is_single else f"({self.value(value.value)})")
        if kind is FunctionType and value.__name__ == "<lambda>":
            return self._lambda(without_prologue(value.__code__))
        if issubclass(kind, (type, FunctionType, BuiltinFunctionType, MethodDescriptorType)):
            return self._name(value)
        if not kinds.is_told_by_repr(kind) and (name := self._name_in_module(value)):  # such as a sentinel
            return name
        if (call := constructor_call_for(value, self._may_build)) is None:
            return self._not_code()
        named = map("=".join, zip(call.named, each(call.named.values())))
        return f"{self._name(call.maker)}({', '.join((*each(call.args), *named))})"

    def _text(self, text: str) -> str:
        if (safe := masked(text)) == text:
            return repr(text)
        self.imports.add("import os")
        return as_code(safe) or self._not_code()

    def _name_in_module(self, value: object) -> str | None:
        return next((name for name, known in self._names.items() if known is value and name.isidentifier()), None)

    def _name(self, named: Any) -> str:
        """Code that names a class or a function. The import that it needs is noted."""
        module = getattr(getattr(named, "__objclass__", named), "__module__", None) or "builtins"
        path: str = named.__qualname__
        if name := self._name_in_module(named):
            return name
        top = path.partition(".")[0]
        if "<" in path or (home := kinds.home_of(module, top)) is None:
            return self._not_code()
        if home in _ALIASES:
            self.imports.add(f"import {home} as {_ALIASES[home]}")
            return f"{_ALIASES[home]}.{path}"
        if top in self._names and self._names[top] is not getattr(sys.modules[home], top):  # as in `import datetime`
            self.imports.add(f"import {home}")
            return f"{home}.{path}"
        if home != "builtins":
            self.imports.add(f"from {home} import {top}")
        return path

    def _lambda(self, code: CodeType) -> str:
        if (node := _source_of(code)) is None:
            return self._not_code()
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        needs_more = names.intersection((*code.co_names, *code.co_freevars)) - vars(builtins).keys()
        return self._not_code() if needs_more else ast.unparse(node)

    def _not_code(self) -> str:
        self.is_exact = False
        return "..."


def _source_of(code: CodeType) -> ast.expr | None:
    """The text on a lambda's lines that compiles to the same code. Parsing its whole file could take a second."""
    text = "".join(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :][:4])[:600]
    for start in re.finditer(r"\blambda\b", text):
        for end in re.finditer(r"[,)\]}\n]", text[start.start() :]):
            with contextlib.suppress(SyntaxError):
                tree = parse(f"({text[start.start() :][: end.start()]})")
                same = next(part for part in compile(tree, "", "exec").co_consts if isinstance(part, CodeType))
                if (same.co_code, same.co_consts, same.co_names) == (code.co_code, code.co_consts, code.co_names):
                    return tree.body[0].value  # type: ignore[attr-defined, no-any-return]
    return None
