"""Put a reply's statements among a module's own, so that each runs after what it needs and before what needs it."""

import ast
from collections.abc import Mapping, Sequence

from audition.python.definitions import Definition, Kind
from audition.python.names import Import
from audition.python.replies.demos import is_main_guard
from audition.python.replies.plan import FilePlan
from audition.python.replies.statements import as_addition, in_place_of
from audition.python.replies.support import Support


def place_statements(
    plan: FilePlan, support: Support, kept: Sequence[Definition], users: Mapping[Definition, set[str]]
) -> None:
    """`users` holds the names that each changed statement of the module needs. A place is an index in its body."""
    body, effects, draft = plan.body, support.effects, plan.draft
    replaced: dict[Definition, list[Definition]] = {}
    gone: set[Definition] = set()
    for statement in kept:
        if olds := [old for old in _replaced_by(statement, body, support) if old not in gone]:
            replaced[statement] = olds
            gone.update(olds)
    needs = [*users.items(), *((olds[0], support.needs(new)) for new, olds in replaced.items())]
    first_user: dict[Definition, int] = {}
    for user, names in sorted(needs, key=lambda pair: body.index(pair[0]), reverse=True):
        first_user |= dict.fromkeys(support.needed_for(names)[0], body.index(user))

    # For each name, the earliest place where it is ready to be read, and the earliest where it may be written.
    imported = {name for name, olds in plan.present.items() if isinstance(olds[-1].node, Import)}
    ready: dict[str, int] = {}
    writable: dict[str, int] = {}
    for index, old in enumerate(body):
        if old not in gone and not is_main_guard(old.node):
            changes = set() if old.defines or old.imported else effects.changes(old.node) - imported
            ready |= dict.fromkeys(old.bound | changes, index + 1)
    for statement in _in_running_order(kept, support):
        reads, changes = effects.needs_at_once(statement.node), effects.changes(statement.node)
        writes = statement.bound | changes
        earliest = max([0, *(ready.get(name, 0) for name in reads | writes), *(writable.get(n, 0) for n in writes)])
        if statement in replaced and earliest <= body.index(old := replaced[statement][0]):
            draft.rewrite(old, in_place_of(old, statement, draft.unit))
            gone.remove(old)
            place = body.index(old) + 1
        else:
            place = max(earliest, first_user.get(statement, _usual_place(statement, body)))
            draft.add(as_addition(statement, plan.module.text, "", draft.unit), None, next(iter(body[place:]), None))
        ready |= dict.fromkeys(statement.bound | (changes - imported), place)
        writable |= {name: max(place, writable.get(name, 0)) for name in reads - imported}
    for old in (old for old in body if old in gone):
        draft.remove(old)


def _replaced_by(statement: Definition, body: Sequence[Definition], support: Support) -> list[Definition]:
    """The module's statements whose whole job this one takes over."""
    node, effects = statement.node, support.effects
    if isinstance(node, ast.Assign) and not statement.bound:  # such as `TABLE["a"] = 1`
        return [old for old in body if _targets(old.node) == _targets(node)][-1:]
    is_loop = isinstance(node, ast.For)
    if isinstance(node, ast.AugAssign) or not (is_loop or support.rebinds(statement)):
        return []
    if not hasattr(node, "body") and statement.bound & effects.needs_at_once(node):
        return []  # `X = X + 1` builds on the old value
    last: dict[str, Definition] = {}
    for old in (old for old in body if old.bound <= statement.bound and not is_main_guard(old.node)):
        is_simple = (old.defines or old.kind is Kind.ASSIGNMENT) and not is_loop
        if is_simple or (type(old.node) is type(node) and effects.changes(old.node) == effects.changes(node)):
            last |= dict.fromkeys(old.bound, old)
    return [old for old in body if old in last.values()]


def _targets(node: ast.stmt) -> list[str]:
    return [ast.dump(target) for target in node.targets] if isinstance(node, ast.Assign) else []


def _in_running_order(kept: Sequence[Definition], support: Support) -> list[Definition]:
    """The reply's order, except that a definition from a later block comes before the first statement that runs it."""
    first = {name: statement for statement in reversed(kept) for name in statement.bound}
    ordered: dict[Definition, None] = {}
    for statement in kept:
        needed = {first[name] for name in support.effects.needs_at_once(statement.node) if name in first}
        elsewhere = (other for other in needed if support.block_of(other) is not support.block_of(statement))
        ordered |= dict.fromkeys((*sorted(elsewhere, key=kept.index), statement))
    return list(ordered)


def _usual_place(statement: Definition, body: Sequence[Definition]) -> int:
    """For what no changed code uses: a definition goes at the end, and data before the first definition."""
    stops = (i for i, old in enumerate(body) if is_main_guard(old.node) or (old.defines and not statement.defines))
    return next(stops, len(body))
