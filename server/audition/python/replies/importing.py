"""The imports that a reply's code needs: those that it gives, and the usual ones that it forgot."""

import ast
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from audition.python.changes.imports import imported_names, with_names
from audition.python.locate import Module
from audition.python.names import Import, bindings
from audition.python.replies.statements import ReplyStatement
from audition.python.text import parse_statement

# Names that replies often use without importing them.
_USUAL_HOMES = {
    name: home
    for home, names in {
        "collections": "ChainMap Counter OrderedDict defaultdict deque namedtuple",
        "datetime": "timedelta timezone",
        "decimal": "Decimal",
        "fractions": "Fraction",
        "functools": "cmp_to_key lru_cache partial reduce wraps",
        "itertools": "accumulate chain combinations groupby islice permutations zip_longest",
        "math": "ceil floor gcd sqrt",
        "pathlib": "Path",
        "typing": "Any Callable Dict Iterable Iterator List Optional Sequence Set Tuple Union",
    }.items()
    for name in names.split()
}


def offered_imports(statements: Iterable[ReplyStatement], module: Module) -> dict[str, list[Import]]:
    """One import for each name, without those from the module itself, with which a reply shows how it is used."""
    offered: dict[str, list[Import]] = {}
    for statement in (statement for statement in statements if isinstance(statement.node, Import)):
        for name, node in bindings(ast.Module([statement.node], [])):
            assert isinstance(node, Import)
            if isinstance(node, ast.ImportFrom) and _is_from_itself(node, name, module):
                continue
            # `import a.b` and `import a.c` both bind `a`, and stars add up. Otherwise the last import wins.
            adds_up = name == "*" or (isinstance(node, ast.Import) and not node.names[0].asname)
            offered[name] = [*(other for other in offered.get(name, ()) if adds_up and type(other) is type(node)), node]
    return offered


def forgotten_imports(name: str, users: Sequence[ast.stmt]) -> Iterator[str]:
    if name not in _USUAL_HOMES and name not in sys.stdlib_module_names:
        return
    attributes = {
        node.attr
        for user in users
        for node in ast.walk(user)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == name
    }
    if name in _USUAL_HOMES:
        yield f"from {_USUAL_HOMES[name]} import {name}"
    elif name == "datetime" and not attributes & {"datetime", "date", "time", "timedelta", "timezone", "UTC"}:
        yield "from datetime import datetime"
    elif name == "urllib":
        yield from (f"import urllib.{part}" for part in attributes & {"parse", "request", "error"})
    elif attributes and name not in ("this", "antigravity"):
        yield f"import {name}"


def import_lines(imports: Iterable[str]) -> list[str]:
    """Single imports as an import sorter would write them, with the names from one module on one line."""
    lines: dict[str, str] = {}
    for line in sorted(set(imports)):
        node = parse_statement(line)
        assert isinstance(node, Import)
        [name] = imported_names(node)
        key = name.source if name.source and name.name != "*" and not name.alias else line
        lines[key] = with_names(lines[key], [name], ()) if key in lines else f"{line}\n"
    return list(lines.values())


def source_file(node: ast.ImportFrom, importer: str, paths: Collection[str]) -> str | None:
    """The one of `paths` that a `from` import reads, as far as names tell."""
    parts = (node.module or "").split(".") if node.module else []
    if node.level:
        folders = PurePosixPath(importer).parents[node.level - 1 : node.level]
        stems = [folder.joinpath(*parts) for folder in folders]
        return next(
            (file for stem in stems for file in (f"{stem}.py", str(stem / "__init__.py")) if file in paths), None
        )
    if parts[0] in sys.stdlib_module_names and f"{parts[0]}.py" not in paths:
        return None
    endings = tuple(f"/{'/'.join(parts)}{ending}" for ending in (".py", "/__init__.py"))
    return min((path for path in paths if f"/{path}".endswith(endings)), key=len, default=None)


def _is_from_itself(node: ast.ImportFrom, name: str, module: Module) -> bool:
    """Also through its package, which may re-export what the module defines."""
    if source_file(node, module.path, [module.path]):
        return True
    is_package = (node.module or "").rpartition(".")[2] == PurePosixPath(module.path).parent.name
    return is_package and any(known == name and not isinstance(old, Import) for known, old in bindings(module.tree))
