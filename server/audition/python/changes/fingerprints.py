"""Short digests of the code in a file that some tests used, to tell later whether that code is still the same.

This is a stored format. The keys, and the text that each digest is taken of, must never change:

    <file>     the bytes, with CRLF read as LF. A file that is not Python has no other key
    NAME       a function that ran
    <code>     each statement outside functions, in order; a class or an `if` counts by its header
    <imports>  each imported name
    <others>   the name and decorators of each function that did not run, to tell it from a new one
    <tree>     in place of those three if the whole file counts: everything but the functions' own text

The three lists are their items' digests, joined without a separator.
"""

import ast
import base64
import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from audition.python.changes.canonical import canonical
from audition.python.changes.effects import OlderCode
from audition.python.changes.imports import ImportedName
from audition.python.definitions import Definition, Kind
from audition.python.locate import Module, module_if_python
from audition.python.nodes import does_nothing

_LONG, _SHORT = 12, 6  # characters of six bits each, for a digest alone and for one in a list


def fingerprint(path: str, content: bytes, ran: Collection[int] | None) -> dict[str, str]:
    """`ran` holds the `co_firstlineno` of each code object that ran. With None, the whole syntax tree counts."""
    digests = {"<file>": _of_bytes(content)}
    module = module_if_python(path, content)
    if module is None:
        return digests
    parts = list(_parts(module.members))
    used = set(module.functions) if ran is None else _functions_at(module, ran)
    functions = [part for part in parts if part.definition.function]
    digests |= {part.definition.name: part.digest(_LONG) for part in functions if part.definition.name in used}
    if ran is None:
        return digests | {"<tree>": _of_tree(parts)}
    return digests | {
        "<code>": "".join(part.digest(_SHORT) for part in parts if part.is_code),
        "<imports>": "".join(sorted({part.digest(_SHORT) for part in parts if part.imported})),
        "<others>": "".join(sorted(part.label for part in functions if part.definition.name not in used)),
    }


def still_holds(path: str, content: bytes | None, recorded: Mapping[str, str]) -> bool:
    """Whether the code that was used is unchanged, and nothing new can alter it."""
    if content is None:
        return False
    if recorded.get("<file>") == _of_bytes(content):
        return True
    module = module_if_python(path, content) if "<tree>" in recorded or "<code>" in recorded else None
    if module is None:
        return False
    parts = list(_parts(module.members))
    ran = {name: digest for name, digest in recorded.items() if not name.startswith("<")}
    functions = _same_functions(parts, ran)
    if functions is None:
        return False
    if "<tree>" in recorded:
        return recorded["<tree>"] == _of_tree(parts)
    statements = _same_statements(parts, recorded)
    if statements is None:
        return False
    used = functions | statements
    known = used | _same_labels([part for part in parts if part not in used], recorded["<others>"])
    older = OlderCode([(part.definition, part.imported) for part in known], [part.definition for part in used])
    return not any(older.is_affected_by(part.definition, part.imported) for part in parts if part not in known)


@dataclass(frozen=True, eq=False)
class _Part:
    """A function, an imported name, a header, or another statement."""

    definition: Definition
    place: str  # the classes and conditions around it
    imported: ImportedName | None = None

    @property
    def is_code(self) -> bool:
        return not self.imported and not self.definition.function

    def digest(self, length: int) -> str:
        found = self.definition
        if self.imported:
            return _digest(f"{self.place}\n{self.imported.statement}".encode(), length)
        text = canonical(*found.header, *(() if found.header else found.nodes), tidy_docstrings=True)
        return _digest(f"{self.place}\n{text}".encode(), length)

    @property
    def label(self) -> str:
        """A function's name and decorators, and for a dispatch handler the types that it is for."""
        node = self.definition.function
        assert node is not None
        is_handler = any(isinstance(found, ast.Attribute) and found.attr == "register" for found in node.decorator_list)
        types = [argument.annotation for argument in (*node.args.posonlyargs, *node.args.args)] if is_handler else []
        return _digest(f"{self.place}\n{canonical(node.name, *node.decorator_list, *types)}".encode(), _SHORT)


def _parts(block: Sequence[Definition], place: str = "") -> Iterator[_Part]:
    for found in block:
        if found.imported:
            yield from (_Part(found, place, name) for name in found.imported)
        elif found.kind is Kind.CLASS:
            yield _Part(found, place)
            yield from _parts(found.body_as_members, f"{place}class {found.name};")
        elif found.kind is Kind.COMPOUND:
            # Whether a clause runs depends on those above it too.
            conditions = place + canonical(*found.header)
            for clause in found.members:
                yield _Part(clause, conditions)
                conditions += canonical(*clause.header) + ";"
                yield from _parts(clause.body_as_members, conditions)
        elif len(found.nodes) > 1:
            yield from _parts(found.body_as_members, place)
        elif found.nodes and not does_nothing(found.nodes[0]):
            yield _Part(found, place)


def _functions_at(module: Module, lines: Iterable[int]) -> set[str]:
    numbers = set(lines)
    functions = module.functions.values()
    return {found.name for found in functions if not numbers.isdisjoint(range(found.start + 1, found.end + 1))}


def _same_functions(parts: Sequence[_Part], ran: Mapping[str, str]) -> set[_Part] | None:
    """The functions that ran, or None if one is changed or gone. Found by digest, since names like `_#2` shift."""
    names = {name.partition("#")[0] for name in ran}
    namesakes = [part for part in parts if part.definition.function and part.definition.name.partition("#")[0] in names]
    found = _taken(((part, part.digest(_LONG)) for part in namesakes), ran.values())
    return found if len(found) == len(ran) else None


def _same_statements(parts: Sequence[_Part], recorded: Mapping[str, str]) -> set[_Part] | None:
    """The recorded statements and imports, or None if one is changed or gone, or the statements have another order."""
    remaining = (part for part in parts if part.is_code)
    code = [next((part for part in remaining if part.digest(_SHORT) == d), None) for d in _split(recorded["<code>"])]
    imports = _split(recorded["<imports>"])
    found = _taken(((part, part.digest(_SHORT)) for part in parts if part.imported), imports)
    return None if None in code or len(found) < len(imports) else found | set(filter(None, code))


def _same_labels(parts: Sequence[_Part], labels: str) -> set[_Part]:
    return _taken(((part, part.label) for part in parts if part.definition.function), _split(labels))


def _taken(candidates: Iterable[tuple[_Part, str]], digests: Iterable[str]) -> set[_Part]:
    """One part for each of the digests, as far as there is one."""
    wanted, found = Counter(digests), set()
    for part, digest in candidates:
        if wanted[digest] > 0:
            wanted[digest] -= 1
            found.add(part)
    return found


def _of_tree(parts: Sequence[_Part]) -> str:
    items = (part.definition.name if part.definition.function else part.digest(_LONG) for part in parts)
    return _digest(" ".join(items).encode(), _LONG)


def _of_bytes(content: bytes) -> str:
    return _digest(content.replace(b"\r\n", b"\n"), _LONG)


def _digest(content: bytes, length: int) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()[:length]


def _split(digests: str) -> list[str]:
    return [digests[start : start + _SHORT] for start in range(0, len(digests), _SHORT)]
