"""Turn a reply into a change: the user's header, the reply's body, and only the support that the body needs."""

import ast
import builtins
import functools
import re
import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from audition.errors import InvalidReply
from audition.model import digest
from audition.model.code import Change
from audition.python import layout
from audition.python.locate import Function, FunctionNode, Module, is_ellipsis, is_stub, statements
from audition.python.names import Import, bindings, free_names, own_nodes, same_meaning
from audition.python.reply import Block, Found, find_function
from audition.python.text import MAX_DEPTH, end_line, first_line, indent_of, is_too_deep, parse, with_lf

_ELIDED = re.compile(
    r"#\W*(?:(?:the )?rest of|existing|previous|remaining|other)\b.*\b(?:unchanged|same|as before|omitted|here)\W*$"
    r"|#\s*\.\.\..*\b(?:existing|rest|unchanged)\b",
    re.I | re.M,
)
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


def extract(reply: str, module: Module, function: Function) -> Change:
    try:
        found = find_function(reply, function)
        if any(is_too_deep(block.scope) for block in (found.block, *found.blocks)):
            raise InvalidReply(f"the reply's code is nested over {MAX_DEPTH} levels deep")
        if not statements(found.node):
            raise InvalidReply("the reply's function has no body")
        indent, unit = indent_of(function.text), layout.indent_unit(module, function)
        body = layout.body(found.block.lines, found.node, indent + unit, unit)
        if (ast.get_docstring(found.node) is None) != (ast.get_docstring(function.node) is None):
            body = body.lstrip("\n")
        _reject_placeholders(body, found.node, function)
        text = layout.header(module, function) + body
        node = _parsed(text)
        assert isinstance(node, FunctionNode)
        was_moved = f"\n{body}" not in "".join(found.block.lines)
        if was_moved and list(map(ast.dump, statements(node))) != list(map(ast.dump, statements(found.node))):
            raise InvalidReply("the reply's indentation cannot be carried into the file")
        methods = list(_methods(found, function))
        imports, helpers = _support([_without_header(node), *methods], found, module, function)
        return Change(
            text,
            tuple(sorted(imports)),
            tuple(_moved(block, helper, "", unit) for block, helper in helpers),
            tuple(_moved(found.block, method, indent, unit) for method in methods),
        )
    except SyntaxError as error:
        raise InvalidReply(f"syntax error in the reply: {error.msg}") from None
    except RecursionError:
        raise InvalidReply("the reply's code is nested too deeply") from None


def as_formatted(change: Change, module: Module, name: str) -> Change:
    """The change as it now stands in a module that it was spliced into, after a formatter has been over it."""
    function = module.named(name)

    def found(parts: tuple[str, ...], scope: ast.AST) -> tuple[str, ...]:
        present = dict(bindings(scope))
        nodes = (present.get(next(bindings(ast.Module([_parsed(part)], [])))[0]) for part in parts)
        return tuple(
            with_lf("".join(module.lines[first_line(node) : end_line(node)])).removesuffix("\n") + "\n"
            if node
            else part
            for part, node in zip(parts, nodes, strict=True)
        )

    methods = found(change.methods, function.classes[-1]) if function.classes else ()
    return Change(function.text, change.imports, found(change.helpers, module.tree), methods)


@functools.lru_cache(maxsize=512)
def program_digest(change: Change) -> str:
    """The same for two changes exactly when their syntax trees are."""
    parts = (*change.imports, *change.helpers, change.function, *change.methods)
    return digest("\n".join(ast.dump(parse(f"if True:\n{part}" if indent_of(part) else part)) for part in parts))


def is_unchanged(change: Change, function: Function) -> bool:
    return program_digest(Change(change.function)) == program_digest(Change(function.text))


def _parsed(statement: str) -> ast.stmt:
    if not indent_of(statement):
        return parse(statement).body[0]
    wrapper = parse("if True:\n" + statement).body[0]
    assert isinstance(wrapper, ast.If)
    return wrapper.body[0]


def _reject_placeholders(body: str, node: FunctionNode, function: Function) -> None:
    def ellipses(within: FunctionNode) -> int:
        meant = {id(part.body[0]) for part in own_nodes(within) if isinstance(part, ast.ExceptHandler)}
        return sum(is_ellipsis(part) and id(part) not in meant for part in own_nodes(within))

    has_more = "..." in body and ellipses(node) > (0 if function.is_stub else ellipses(function.node))
    if has_more or any(comment not in function.text for comment in _ELIDED.findall(body)):
        raise InvalidReply("the reply leaves code out: `...` or a comment stands in for it")


def _without_header(node: FunctionNode) -> ast.stmt:
    """The body under bare parameters, since what the header needs is the user's to supply."""
    parameters = ", ".join(part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg))
    bare = parse(f"async def _({parameters}): pass").body[0]
    assert isinstance(bare, FunctionNode)
    bare.body = node.body
    return bare


def _methods(found: Found, function: Function) -> Iterator[ast.stmt]:
    """The class members that the body reaches through an attribute, and that the user's class lacks."""
    if not function.classes:
        return
    present = {name for name, _ in bindings(function.classes[-1])}
    offered = {
        name: node
        for name, node in bindings(found.owner)
        if name not in present and isinstance(node, FunctionNode | ast.Assign) and not _is_placeholder(node)
    }
    receivers = {"self", "cls", function.classes[-1].name}
    pending: list[ast.stmt] = [found.node]
    while pending:
        for node in ast.walk(pending.pop()):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in receivers and node.attr in offered:
                pending.append(offered.pop(node.attr))
                yield pending[-1]


def _support(
    users: list[ast.stmt], found: Found, module: Module, function: Function
) -> tuple[set[str], list[tuple[Block, ast.stmt]]]:
    """The imports and module-level helpers that `users` need, directly or through each other."""
    offered: dict[str, list[tuple[Block, ast.stmt]]] = {}
    for block in (*found.blocks, found.block):
        for name, node in bindings(block.scope):
            if isinstance(node, Import) or (node in block.scope.body and _is_definition(node, function)):
                # `import a.b` and `import a.c` both bind `a`; otherwise the last definition replaces the others.
                earlier = offered.get(name, []) if isinstance(node, ast.Import) else []
                offered[name] = [*(pair for pair in earlier if isinstance(pair[1], ast.Import)), (block, node)]
    present = dict(bindings(module.tree))
    own_name = function.classes[0].name if function.classes else function.node.name
    imports: set[str] = set()
    helpers: list[tuple[Block, ast.stmt]] = []
    seen, pending = {own_name}, free_names(*users)
    while pending := pending - seen:
        seen.add(name := min(pending))
        if name not in offered and name not in present and "*" not in present:
            imports.update(_missing_import(name, [*users, *(node for _, node in helpers)]))
        for block, node in offered.get(name, ()):
            if name in present and _restates(node, present[name], module):
                continue
            if name not in present and hasattr(builtins, name):
                raise InvalidReply(f"the reply would shadow the builtin `{name}` for the whole module")
            if isinstance(node, Import):
                imports.add(ast.unparse(node) + "\n")
            elif (block, node) not in helpers:
                helpers.append((block, node))
                pending |= free_names(node)
    order = [*found.blocks, found.block]
    return imports, sorted(
        helpers, key=lambda pair: (pair[0].lines is found.block.lines, order.index(pair[0]), pair[1].lineno)
    )


def _is_definition(node: ast.stmt, function: Function) -> bool:
    """Not a loop that shows the function in use, and not a method that the reply wrote without its class."""
    if isinstance(node, FunctionNode):
        return node.name != function.node.name and [part.arg for part in node.args.args[:1]] not in (["self"], ["cls"])
    return isinstance(node, ast.ClassDef | ast.Assign | ast.AnnAssign)


def _restates(offered: ast.stmt, present: ast.stmt, module: Module) -> bool:
    """Whether the reply only repeats a definition that the module has. Imports stay: HEAD may lack them."""
    if isinstance(offered, ast.ImportFrom):
        path = PurePosixPath(module.path)
        return (offered.module or "").rpartition(".")[2] in (path.stem, path.parent.name) and not isinstance(
            present, ast.Import
        )
    return not isinstance(offered, Import) and (_is_placeholder(offered) or same_meaning(offered, present))


def _is_placeholder(node: ast.stmt) -> bool:
    return isinstance(node, FunctionNode | ast.ClassDef) and is_stub(node)


def _missing_import(name: str, users: list[ast.stmt]) -> Iterator[str]:
    if name not in _USUAL_HOMES and name not in sys.stdlib_module_names:
        return
    attributes = {
        node.attr
        for user in users
        for node in ast.walk(user)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == name
    }
    if name in _USUAL_HOMES:
        yield f"from {_USUAL_HOMES[name]} import {name}\n"
    elif name == "datetime" and not attributes & {"datetime", "date", "time", "timedelta", "timezone", "UTC"}:
        yield "from datetime import datetime\n"
    elif name == "urllib":
        yield from (f"import urllib.{part}\n" for part in attributes & {"parse", "request", "error"})
    elif attributes and name not in ("this", "antigravity"):
        yield f"import {name}\n"


def _moved(block: Block, node: ast.stmt, indent: str, unit: str) -> str:
    text = layout.reindent("".join(block.lines[first_line(node) : end_line(node)]), indent, unit)
    # A line may hold other statements too, such as a call that shows the function in use.
    alone = len(parse(layout.reindent(text, "", unit)).body) == 1
    return text if alone else f"{indent}{ast.unparse(node)}\n"
