"""Fit a reply's body to the user's signature where the two name a parameter differently."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from audition.python.names import free_names
from audition.python.nodes import FunctionNode
from audition.python.text import indent_of, is_code, parse_statement, split_lines

_RECEIVERS = ("self", "cls")


def renamed_parameters(theirs: FunctionNode, ours: FunctionNode) -> dict[str, str]:
    """The user's name for each of the reply's parameters that holds the same place under a name of its own."""
    pairs = [
        *zip(*_positional(theirs, ours), strict=False),
        *zip(theirs.args.kwonlyargs, ours.args.kwonlyargs, strict=False),
        (theirs.args.vararg, ours.args.vararg),
        (theirs.args.kwarg, ours.args.kwarg),
    ]
    shared = parameter_names(theirs) & parameter_names(ours)
    return {one.arg: other.arg for one, other in pairs if one and other and shared.isdisjoint((one.arg, other.arg))}


def same_parameters(theirs: FunctionNode, ours: FunctionNode, renamed: dict[str, str]) -> bool:
    """Whether the two take the same calls, annotations aside. A missing or extra `self` is only a slip."""

    def outline(node: FunctionNode, positional: list[ast.arg]) -> object:
        args = node.args
        groups = (positional, args.kwonlyargs, [args.vararg], [args.kwarg])
        names = [[renamed.get(part.arg, part.arg) for part in group if part] for group in groups]
        defaults = [default and ast.dump(default) for default in (*args.defaults, *args.kw_defaults)]
        return type(node), len(args.posonlyargs), names, defaults

    one, other = _positional(theirs, ours)
    return outline(theirs, one) == outline(ours, other)


def parameter_names(node: FunctionNode) -> set[str]:
    args = node.args
    return {part.arg for part in (*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg) if part}


def with_users_names(body: str, theirs: FunctionNode, renamed: dict[str, str]) -> str | None:
    """The body under the user's names. None if one of those would hide a global or a builtin that the body uses."""
    if not renamed:
        return body
    if not free_names(theirs).isdisjoint(renamed.values()):
        return None
    margin = next(indent_of(line) for line in split_lines(body) if is_code(line))
    text = f"def _():\n{body}"
    tree = parse_statement(text)
    keywords = list(_recursive_keywords(tree, theirs.name, renamed))
    variables = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in renamed]
    if not _has_other_uses(tree, renamed) and (result := _renamed(text, [*keywords, *variables], renamed)):
        return result.partition("\n")[2]
    # Where renaming could change the meaning, the body keeps its names, and a first line gives them their values.
    aliases = f"{margin}{', '.join(renamed)} = {', '.join(renamed.values())}\n"
    return aliases + (_renamed(text, keywords, renamed) or text).partition("\n")[2]


def _positional(theirs: FunctionNode, ours: FunctionNode) -> tuple[list[ast.arg], list[ast.arg]]:
    one, other = ([*node.args.posonlyargs, *node.args.args] for node in (theirs, ours))
    has_receiver = [bool(group) and group[0].arg in _RECEIVERS for group in (one, other)]
    if len(one) != len(other) and has_receiver[0] != has_receiver[1]:
        return one[has_receiver[0] :], other[has_receiver[1] :]
    return one, other


def _recursive_keywords(tree: ast.AST, name: str, renamed: dict[str, str]) -> Iterator[ast.Name | ast.keyword]:
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        match call.func:
            case ast.Name(called) | ast.Attribute(ast.Name("self" | "cls"), called) if called == name:
                yield from (keyword for keyword in call.keywords if keyword.arg in renamed)


def _has_other_uses(tree: ast.AST, renamed: dict[str, str]) -> bool:
    """Whether a new name is taken, or an old one is more than a plain variable: a lambda's parameter, for one."""
    names = {*renamed, *renamed.values()}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            if node.id in renamed.values() or node.id in ("locals", "vars", "eval", "exec"):
                return True
        elif isinstance(node, ast.ClassDef):
            return True
        elif not isinstance(node, ast.Attribute | ast.keyword | ast.Constant):
            fields = (value if isinstance(value, list) else [value] for _, value in ast.iter_fields(node))
            if any(isinstance(part, str) and part in names for field in fields for part in field):
                return True
    return False


def _renamed(text: str, nodes: list[ast.Name | ast.keyword], renamed: dict[str, str]) -> str | None:
    """None if that cannot be done safely.

    `f"{x=}"` prints its variable's name, and Python 3.11 gives wrong positions inside some f-strings.
    """
    columns = defaultdict(set)
    for node in nodes:
        columns[node.lineno - 1].add(node.col_offset)
    pattern = re.compile(b"|".join(re.escape(name.encode()) for name in sorted(renamed, key=len, reverse=True)))
    lines, count = split_lines(text), 0
    for number, places in columns.items():
        line, parts, done = lines[number].encode(), [], 0
        for match in filter(None, (pattern.match(line, place) for place in sorted(places))):
            parts += [line[done : match.start()], renamed[match[0].decode()].encode()]
            done, count = match.end(), count + 1
        lines[number] = b"".join((*parts, line[done:])).decode()
    result = "".join(lines)
    return result if count == len(nodes) and _constants(result) == _constants(text) else None


def _constants(text: str) -> list[object]:
    return [node.value for node in ast.walk(parse_statement(text)) if isinstance(node, ast.Constant)]
