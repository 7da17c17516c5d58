"""Put a reply's statements among a module's own, so that each runs after what it needs and before what needs it."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from audition.errors import InvalidReply
from audition.python import layout
from audition.python.changes.imports import imported_names, with_names
from audition.python.locate import Module
from audition.python.names import Import
from audition.python.replies.demos import is_main_guard
from audition.python.replies.effects import DefinitionNode, bound_by
from audition.python.replies.statements import ReplyStatement, is_followed
from audition.python.replies.support import Support
from audition.python.text import Edit, end_line, first_line, indent_of, with_lf


def replaced_by(statement: ReplyStatement, module: Module, support: Support) -> Sequence[ast.stmt]:
    """The module's statements whose whole job this one takes over."""
    node = statement.node
    if isinstance(node, ast.Assign) and not statement.binds:  # such as `TABLE["a"] = 1`
        assignments = (old for old in module.tree.body if isinstance(old, ast.Assign))
        targets = list(map(ast.dump, node.targets))
        return [old for old in assignments if list(map(ast.dump, old.targets)) == targets][-1:]
    if isinstance(node, ast.AugAssign) or not (support.rebinds(statement) or isinstance(node, ast.For)):
        return []
    if (
        not isinstance(node, ast.For)
        and not statement.binds.isdisjoint(support.effects.needs_at_once(node))
        and not hasattr(node, "body")
    ):
        return []  # `X = X + 1` builds on the old value
    last: dict[str, ast.stmt] = {}
    for old in module.tree.body:
        is_simple = isinstance(old, DefinitionNode | ast.Assign | ast.AnnAssign) and not isinstance(node, ast.For)
        if (is_simple or type(old) is type(node)) and not is_main_guard(old):
            names = bound_by(old)
            if (
                names
                and names <= statement.binds
                and (is_simple or support.effects.changes(old) == support.effects.changes(node))
            ):
                last |= dict.fromkeys(names, old)
    return sorted(set(last.values()), key=first_line)


def without_imports(module: Module, names: set[str]) -> Iterator[Edit]:
    """Stop importing names that the reply defines, or imports from elsewhere."""
    for node in (node for node in module.tree.body if isinstance(node, Import)):
        imported = imported_names(node)
        if gone := [name for name in imported if name.bound in names]:
            start, end = first_line(node), end_line(node)
            shares_line = not layout.starts_its_line(module.lines, node) or is_followed(module.lines, node)
            if shares_line:
                raise InvalidReply(f"the reply changes an import that shares its line in {module.path}")
            text = with_lf("".join(module.lines[start:end]))
            yield start, end, with_names(text, (), gone) if len(gone) < len(imported) else ""


def statement_edits(
    module: Module, support: Support, kept: Sequence[ReplyStatement], users: Mapping[int, set[str]], unit: str
) -> list[Edit]:
    """`users` holds the names that each changed statement of the module needs, by its index in the module's body."""
    body, effects = module.tree.body, support.effects
    index_of = {node: index for index, node in enumerate(body)}
    replaced: dict[ReplyStatement, list[ast.stmt]] = {}
    for statement in kept:
        taken = {old for olds in replaced.values() for old in olds}
        if olds := [old for old in replaced_by(statement, module, support) if old not in taken]:
            replaced[statement] = olds
    gone = {old for olds in replaced.values() for old in olds}
    needs = [*users.items(), *((index_of[olds[0]], support.needs(new)) for new, olds in replaced.items())]
    first_user: dict[ReplyStatement, int] = {}
    for index, names in sorted(needs, key=lambda pair: pair[0], reverse=True):
        first_user |= dict.fromkeys(support.needed_for(names)[0], index)

    # For each name, the earliest place where it is ready to be read, and the earliest where it may be written.
    ready = _ready_in(module, support, gone) if kept else {}
    writable: dict[str, int] = {}
    edits: list[Edit] = []
    inserted: dict[int, list[ReplyStatement]] = defaultdict(list)
    for statement in _in_running_order(kept, support):
        reads = effects.needs_at_once(statement.node)
        writes = statement.binds | effects.changes(statement.node)
        earliest = max(
            [0, *(ready.get(name, 0) for name in reads | writes), *(writable.get(name, 0) for name in writes)]
        )
        olds = replaced.get(statement, [])
        if olds and earliest <= index_of[olds[0]]:
            edits.append(statement.replacing(olds[0], module, unit))
            place, olds = index_of[olds[0]] + 1, olds[1:]
        else:
            place = max(earliest, first_user.get(statement, _usual_place(statement, module)))
            inserted[place].append(statement)
        edits += [(first_line(old), end_line(old), "") for old in olds]
        ready |= {name: place for name in writes if not _is_imported(name, support) or name in statement.binds}
        writable |= {name: max(place, writable.get(name, 0)) for name in reads if not _is_imported(name, support)}
    return [*edits, *(_insertion(module, index, group, unit) for index, group in inserted.items())]


def _in_running_order(kept: Sequence[ReplyStatement], support: Support) -> list[ReplyStatement]:
    """The reply's order, except that a definition from a later block comes before the first statement that runs it."""
    first = {name: statement for statement in reversed(kept) for name in statement.binds}
    ordered: dict[ReplyStatement, None] = {}
    for statement in kept:
        needed = {first[name] for name in support.effects.needs_at_once(statement.node) if name in first}
        earlier = sorted((other for other in needed if other.code is not statement.code), key=lambda s: s.node.lineno)
        ordered |= dict.fromkeys((*earlier, statement))
    return list(ordered)


def _ready_in(module: Module, support: Support, gone: set[ast.stmt]) -> dict[str, int]:
    ready: dict[str, int] = {}
    for index, node in enumerate(module.tree.body):
        if node not in gone and not is_main_guard(node):
            changes = () if isinstance(node, DefinitionNode | Import) else support.effects.changes(node)
            names = (*bound_by(node), *(name for name in changes if not _is_imported(name, support)))
            ready |= dict.fromkeys(names, index + 1)
    return ready


def _is_imported(name: str, support: Support) -> bool:
    return name in support.present and isinstance(support.present[name][-1], Import)


def _usual_place(statement: ReplyStatement, module: Module) -> int:
    """For what no changed code uses: a definition goes at the end, and data before the first definition."""
    body = module.tree.body
    is_data = not isinstance(statement.node, DefinitionNode)
    stops = (i for i, node in enumerate(body) if is_main_guard(node) or (is_data and isinstance(node, DefinitionNode)))
    return next(stops, len(body))


def _insertion(module: Module, index: int, statements: Sequence[ReplyStatement], unit: str) -> Edit:
    body, lines = module.tree.body, module.lines
    at = first_line(body[index]) if index < len(body) else len(lines)
    start, floor = at, end_line(body[index - 1]) if index else 0
    while index < len(body) and start > floor and lines[start - 1].startswith("#") and not indent_of(lines[start - 1]):
        start -= 1
    at = start or at  # comments that open the file stay first, as `#!` and an encoding must
    blank = next((count for count in range(at) if lines[at - 1 - count].strip()), at)
    nodes = [body[index - 1] if index else None, *(statement.node for statement in statements)]
    gaps = [_gap(above, below) for above, below in zip(nodes, [*nodes[1:], *body[index : index + 1]], strict=False)]
    if not index:
        gaps[0] = 0 if body else _gap(ast.Import([]), nodes[1])  # an empty file gets its imports above this
    elif blank > gaps[0] and at - blank == floor:  # the blank lines that are too many above serve below
        at, gaps[-1] = floor + gaps[0], max(0, gaps[-1] - blank + gaps[0]) if index < len(body) else gaps[-1]
        gaps[0] = 0
    else:
        gaps[0] = max(0, gaps[0] - blank)
    texts = (statement.as_addition(module, "", unit) for statement in statements)
    return at, at, "".join("\n" * gap + text for gap, text in zip(gaps, (*texts, ""), strict=False))


def _gap(above: ast.stmt | None, below: ast.stmt | None) -> int:
    """The blank lines between two statements."""
    if isinstance(above, DefinitionNode) or isinstance(below, DefinitionNode):
        return 2
    return int(isinstance(above, Import) or hasattr(above, "body") or hasattr(below, "body"))
