"""Tell the code that only shows a function in use from the code that a reply offers for the file."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from audition.python.definitions import Definition, Kind
from audition.python.names import Import, own_nodes
from audition.python.nodes import FunctionNode, last_name
from audition.python.replies.blocks import Block
from audition.python.replies.effects import Effects, called_by
from audition.python.replies.statements import is_test, new_comments_above

_SHOWING_CALLS = {"print", "pprint", "input", "display", "help", "testmod", "main", "timeit", "exit"}
_DEMO_COMMENT = re.compile(r"#\W*+(?:examples?|usage|demo|sample usage|tests?|testing|quick (?:test|check))\b", re.I)
_DEMO_FUNCTION = re.compile(r"_?(?:main|demo|examples?|run_(?:tests?|examples?|demo)|check)(?:_\w+)?")


def demo_statements(
    statements: Mapping[Definition, Block],
    effects: Effects,
    targets: Collection[str],
    wanted: set[str],
    known: Collection[str],
) -> set[Definition]:
    """`targets` are the targets' names in the module, `wanted` those that they use, and `known` all that it binds."""
    demo_functions = {statement for statement in statements if _is_demo_function(statement.node)}
    wanted = wanted.union(
        *(
            effects.needs(statement.node)
            for statement in statements
            if statement.defines and statement not in demo_functions and not is_test(statement.node)
        )
    )
    demo = {statement for statement in demo_functions if wanted.isdisjoint(statement.bound)}
    for block, group in groupby(statements, key=statements.__getitem__):
        last_part = _after_the_last_definition(block)
        loose = [statement for statement in group if not statement.defines]
        has_begun = False  # after the last definition, all that follows the first demo statement is demo too
        for statement in loose:
            is_for_the_file = statement.kind is Kind.ASSIGNMENT and any(
                name in wanted or name in known or _is_constant(name) for name in statement.bound
            )
            is_last_part = statement in last_part
            if (
                has_begun
                or _shows(statement.node, effects)
                or (not is_for_the_file and not called_by(statement.node).isdisjoint(targets))
                or (is_last_part and not is_for_the_file and _has_demo_comment(statement))
            ):
                demo.add(statement)
                has_begun = is_last_part
        demo |= _set_up_for(demo, loose, effects, wanted, last_part)
    return demo


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and isinstance(node.test, ast.Compare) and last_name(node.test.left) == "__name__"


def _after_the_last_definition(block: Block) -> set[Definition]:
    """Tests and demo functions do not count as definitions."""
    found = set()
    for statement in reversed(block.statements):
        if statement.defines and not (_is_demo_function(statement.node) or is_test(statement.node)):
            break
        found.add(statement)
    return found


def _set_up_for(
    demo: set[Definition], loose: Sequence[Definition], effects: Effects, wanted: set[str], last_part: set[Definition]
) -> set[Definition]:
    """The statements that only prepare a demo's variables."""
    used = set[str]().union(*(effects.needs(statement.node) for statement in loose if statement in demo))
    found, wanted = set(), set(wanted)
    for statement in reversed([statement for statement in loose if statement not in demo]):
        written = statement.bound | effects.changes(statement.node)
        is_constant = statement not in last_part and any(map(_is_constant, written))
        if written & used and wanted.isdisjoint(written) and not is_constant:
            found.add(statement)
            used |= effects.needs(statement.node)
        else:
            wanted |= effects.needs(statement.node) - written
    return found


def _shows(node: ast.stmt, effects: Effects) -> bool:
    if is_main_guard(node):
        return True
    if isinstance(node, ast.Expr) and not (isinstance(node.value, ast.Call | ast.ListComp) and _acts(node, effects)):
        return True
    parts = [node, *own_nodes(node)]
    if any(isinstance(part, Import) for part in parts):  # a fallback for an import may print a warning
        return False
    return any(
        isinstance(part, ast.Assert | ast.Return | ast.Await)
        or (isinstance(part, ast.Call) and last_name(part) in _SHOWING_CALLS)
        for part in parts
    )


def _acts(node: ast.Expr, effects: Effects) -> bool:
    """Whether a call is made for an effect. One of the file's own functions that changes nothing is only tried out."""
    return bool(effects.changes(node)) or not any(map(effects.defines, called_by(node)))


def _is_demo_function(node: ast.stmt) -> bool:
    if not isinstance(node, FunctionNode) or node.args.args or not _DEMO_FUNCTION.fullmatch(node.name):
        return False
    return any(isinstance(part, ast.Assert) or getattr(part, "id", "") == "print" for part in ast.walk(node))


def _has_demo_comment(statement: Definition) -> bool:
    return any(map(_DEMO_COMMENT.match, new_comments_above(statement, known="")))


def _is_constant(name: str) -> bool:
    return (name.isupper() and len(name) > 1) or (name.startswith("_") and name != "_")
