"""What a module's imports provide, and where a new one goes."""

import ast
from collections.abc import Iterable

from audition.python.changes.imports import imported_names
from audition.python.locate import Module
from audition.python.names import Import, bindings, free_names
from audition.python.text import Edit, end_line, first_line, parse


def import_edits(module: Module, lines: Iterable[str]) -> list[Edit]:
    """Insert these imports, each a line that ends in LF."""
    return _joined([_import_edit(module, line) for line in lines])


def provides(present: ast.stmt, wanted: ast.stmt, module: Module) -> bool:
    """Whether a binding of the module makes another of the same name and meaning needless.

    It does not if only a type checker sees it, or if it is `import a` and `import a.b` is wanted.
    """
    if _only_for_typing(present, module):
        return False
    return not isinstance(wanted, ast.Import) or ast.unparse(present).startswith(ast.unparse(wanted))


def may_come_from_star(name: str, module: Module) -> bool:
    return any(known == "*" for known, _ in bindings(module.tree)) and name in free_names(*module.tree.body)


def _only_for_typing(node: ast.stmt, module: Module) -> bool:
    guards = (
        part for part in module.tree.body if isinstance(part, ast.If) and "TYPE_CHECKING" in ast.unparse(part.test)
    )
    return any(guard.lineno <= node.lineno <= end_line(guard.body[-1]) for guard in guards)


def with_comments_above(module: Module, line: int) -> int:
    """Comments that touch a statement belong to it, unless they open the file, as `#!` and encoding lines must."""
    start = line
    while start and module.lines[start - 1].startswith("#"):
        start -= 1
    return start if start and not module.lines[start - 1].strip() else line


def _import_edit(module: Module, line: str) -> Edit:
    """Place an import where an import sorter would, as far as the module's leading imports allow."""
    body = module.tree.body[ast.get_docstring(module.tree) is not None :]
    leading = body[: next((i for i, node in enumerate(body) if not isinstance(node, Import)), len(body))]
    new = _import_order(parse(line).body[0])
    before = [node for node in leading if _import_order(node) <= new]
    after = leading[leading.index(before[-1]) + 1 :] if before else leading
    if after and _import_order(after[0])[0] == new[0] and not (before and _import_order(before[-1])[0] == new[0]):
        at = first_line(after[0])
    elif before:
        at = end_line(before[-1])
        line = line if _import_order(before[-1])[0] == new[0] else "\n" + line
    elif not body:
        at, line = len(module.lines), "\n" * bool(module.lines) + line
    else:
        at = first_line(body[0]) if leading else with_comments_above(module, first_line(body[0]))
        line += "\n" if isinstance(body[0], Import | ast.Assign | ast.AnnAssign) else "\n\n"
    return at, at, line


def _joined(edits: list[Edit]) -> list[Edit]:
    """Join the imports that land in one place, so that blank lines stand around them and not between."""
    joined: list[Edit] = []
    for start, end, text in edits:
        same_place = [i for i, edit in enumerate(joined) if edit[:2] == (start, end)]
        if same_place:
            earlier = joined[same_place[0]][2]
            lines = sorted(
                filter(None, (earlier + text).split("\n")), key=lambda line: _import_order(parse(line).body[0])
            )
            above, below = earlier[: len(earlier) - len(earlier.lstrip("\n"))], earlier[len(earlier.rstrip("\n")) :]
            joined[same_place[0]] = (start, end, above + "\n".join(lines) + below)
        else:
            joined.append((start, end, text))
    return joined


def _import_order(node: ast.stmt) -> tuple[int, bool, str]:
    assert isinstance(node, Import)
    return imported_names(node)[0].order
