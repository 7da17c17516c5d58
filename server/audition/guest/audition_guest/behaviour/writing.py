"""Values as source code. An object's own `repr` is shown at most, and never becomes part of a test."""

from __future__ import annotations

import ast
import builtins
import contextlib
import enum
import linecache
import math
import re
import sys
from types import CodeType, FunctionType
from typing import Any

from .constructor_calls import constructor_call_for
from .normal_forms import ATOMS

_ALIASES = {"numpy": "np", "pandas": "pd"}
_MAX_DEPTH = 12


class SourceWriter:
    """With `statements`, an object that no expression can build is put together in `setup`."""

    def __init__(self, named: dict[int, tuple[str, str]], statements: bool = False) -> None:
        self.imports: set[str] = set()
        self.setup: list[str] = []
        self.exact = True  # whether all that was written is real code
        self._named, self._statements = named, statements

    def value(self, value: Any, depth: int = 0) -> str:
        def each(parts: Any) -> list[str]:
            return [self.value(part, depth + 1) for part in parts]

        kind = type(value)
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if kind in ATOMS:
            return repr(value)
        if depth > _MAX_DEPTH:
            return self._roughly("...")
        if kind is list:
            return f"[{', '.join(each(value))}]"
        if kind is tuple:
            return f"({', '.join(each(value))}{',' * (len(value) == 1)})"
        if kind is dict:
            return f"{{{', '.join(map(': '.join, zip(each(value), each(value.values()))))}}}"
        if kind is set:
            return f"{{{', '.join(sorted(each(value)))}}}" if value else "set()"
        if id(value) in self._named:
            return self.member(*self._named[id(value)])
        if isinstance(value, enum.Enum):
            is_single = value.name in type(value).__members__
            return self.name(kind) + (f".{value.name}" if is_single else f"({self.value(value.value)})")
        if isinstance(value, FunctionType) and value.__name__ == "<lambda>":
            return self._lambda(value.__code__)
        if callable(value) and hasattr(value, "__qualname__"):
            return self.name(value)
        if (constructor_call := constructor_call_for(value)) is None:
            return self._roughly(re.sub(r" at 0x[0-9a-f]+", "", repr(value)))
        named = map("=".join, zip(constructor_call.named, each(constructor_call.named.values())))
        arguments, state = (
            [*each(constructor_call.args), *named],
            list(zip(constructor_call.state, each(constructor_call.state.values()))),
        )
        made = f"{self.name(constructor_call.maker)}({', '.join(arguments)})"
        if not state:
            return made
        if not self._statements:
            return self._roughly(f"<{made} with {', '.join(map('='.join, state))}>")
        variable = self.bind(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower(), made)
        self.setup += [f"{variable}.{name} = {text}" for name, text in state]
        return variable

    def bind(self, name: str, text: str) -> str:
        """A variable for the expression, under a name that nothing else here has."""
        if any(line.startswith(f"{text} = ") for line in self.setup):
            return text
        taken = {*re.findall(r"[\w]+(?!\w*=[^=])", " ".join((*self.imports, *self.setup))), *vars(builtins), "result"}
        while name in taken:
            name += "_"
        self.setup.append(f"{name} = {text}")
        return name

    def name(self, named: Any) -> str:
        """Of a class or a function."""
        owner = getattr(named, "__objclass__", named)
        return self.member(getattr(owner, "__module__", None) or "builtins", named.__qualname__)

    def member(self, module: str, path: str) -> str:
        top, packages = path.partition(".")[0], module.split(".")
        found = getattr(sys.modules.get(module), top, None)
        if found is None or "<" in path or not all(map(str.isidentifier, packages)):
            return self._roughly(path.rpartition("<locals>.")[2])
        if module == "builtins":
            return path
        # From the outermost package that offers it, as its users would.
        homes = (".".join(packages[:length]) for length in range(1, len(packages) + 1))
        home = next(name for name in homes if getattr(sys.modules.get(name), top, None) is found)
        if home in _ALIASES:
            self.imports.add(f"import {home} as {_ALIASES[home]}")
            return f"{_ALIASES[home]}.{path}"
        self.imports.add(f"from {home} import {top}")
        return path

    def _lambda(self, code: CodeType) -> str:
        if (node := _source_of(code)) is None:
            return self._roughly("<lambda>")
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        needs_more = names.intersection(code.co_names) - vars(builtins).keys()
        return self._roughly(ast.unparse(node)) if needs_more else ast.unparse(node)

    def _roughly(self, text: str) -> str:
        self.exact = False
        return text


def _source_of(code: CodeType) -> ast.expr | None:
    """The text on a lambda's lines that compiles to the same code. Parsing its whole file could take a second."""
    text = "".join(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :][:4])[:600]
    for start in re.finditer(r"\blambda\b", text):
        for end in re.finditer(r"[,)\]}\n]", text[start.start() :]):
            with contextlib.suppress(SyntaxError):
                tree = ast.parse(f"({text[start.start() :][: end.start()]})", mode="eval")
                own = next(part for part in compile(tree, "", "eval").co_consts if isinstance(part, CodeType))
                if (own.co_code, own.co_consts, own.co_names) == (code.co_code, code.co_consts, code.co_names):
                    return tree.body
    return None
