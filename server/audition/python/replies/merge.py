"""Merge what a reply offers for one file: its functions, then its classes, then all that stands outside them."""

import ast
import copy
from collections import defaultdict

from audition.model.code import Dropped, Scope
from audition.python.definitions import Definition
from audition.python.locate import Function
from audition.python.nodes import FunctionNode, is_stub, statements
from audition.python.replies import functions
from audition.python.replies.classes import merge_classes
from audition.python.replies.effects import called_by
from audition.python.replies.importing import add_imports
from audition.python.replies.matching import Offer
from audition.python.replies.placement import place_statements
from audition.python.replies.plan import FilePlan
from audition.python.replies.statements import holds_tests, is_test
from audition.python.replies.support import Support
from audition.python.text import parse_statement


def merge(plan: FilePlan, offer: Offer) -> None:
    rewritten = set()
    for name, version in offer.functions.items():
        function = plan.module.functions[name]
        if _is_to_be_taken(plan, function, version) and _rewrite(plan, function, version):
            rewritten.add(function.definition)
    merge_classes(plan, offer, rewritten)
    _merge_module_level(plan, offer)


def _is_to_be_taken(plan: FilePlan, function: Function, version: functions.ReplyFunction) -> bool:
    is_target, is_restated = function in plan.targets, functions.restates(version, function)
    if is_stub(version.node):
        plan.has_target |= is_target and is_restated and bool(statements(version.node))
        return False
    if is_target:
        plan.has_target = True
        return True
    if not plan.may_change(function.definition):
        if not is_restated:
            plan.withhold(function.name, function.definition)
        return False
    is_only_context = is_restated and function.syntax.decorator_list and not version.node.decorator_list
    return not is_only_context


def _rewrite(plan: FilePlan, function: Function, version: functions.ReplyFunction) -> bool:
    """Whether that changed it."""
    rewrite_with = functions.with_new_body if plan.scope is Scope.BODY else functions.with_new_header_and_body
    rewrite = rewrite_with(plan.module, function, version)
    for part in rewrite.left_out:
        if part == "doctests":
            plan.drop(f"{function.name}.__doc__", None)
        else:
            plan.dropped.append(Dropped(part, plan.module.path, function.name, Scope.FUNCTION))
    if rewrite.text is None:
        plan.obstacles.append(f"a parameter of `{function.name}` hides a name that the reply's body uses")
    if rewrite.text in (None, function.text):
        return False
    plan.draft.rewrite(function.definition, rewrite.text)
    node = parse_statement(rewrite.text)
    assert isinstance(node, FunctionNode)
    new_code = _without_header(node) if plan.scope is Scope.BODY else node
    plan.new_code.append((new_code, plan.module.top_of(function.definition)))
    return True


def _without_header(node: FunctionNode) -> ast.stmt:
    """The body under bare parameters, since what the header needs is the user's to supply."""
    bare = copy.copy(node)
    parameters = [ast.arg(part.arg) for part in ast.walk(node.args) if isinstance(part, ast.arg)]
    bare.args, bare.decorator_list, bare.returns = ast.arguments([], parameters, None, [], [], None, []), [], None
    return bare


def _merge_module_level(plan: FilePlan, offer: Offer) -> None:
    """Decide which of the statements outside functions and classes are kept, and which are named as dropped."""
    support = Support(plan, offer)
    users: dict[Definition, set[str]] = defaultdict(set)
    for node, top in plan.new_code:
        users[top] |= support.effects.needs(node)
    for target in plan.targets:  # a decorated target may have handlers: `@target.register`
        top = plan.module.top_of(target.definition)
        if target.syntax.decorator_list and not target.owners and top in users:
            users[top].add(target.syntax.name)
    unprompted = support.unprompted()
    chosen = {statement for statement in unprompted if plan.is_wide and _may_keep(statement, plan, support)}
    needed, names = support.needed_for(set[str]().union(*users.values(), *map(support.needs, chosen)))
    chosen.update(needed)
    kept = []
    for statement in support.statements:
        if statement in chosen and _fits(statement, plan, support):
            kept.append(statement)
        elif statement in chosen or statement in unprompted:
            _drop_statement(statement, plan, support)
    for name in sorted(names & plan.withheld - plan.target_names):
        plan.cannot_rebind(name)
    if kept:
        place_statements(plan, support, kept, users)
    add_imports(plan, offer, support, names, kept)


def _may_keep(statement: Definition, plan: FilePlan, support: Support) -> bool:
    """Whether a wide enough scope would: it must neither be a test nor replace one."""
    olds = (old.node for name in support.rebinds(statement) for old in plan.present[name])
    return not is_test(statement.node) and not any(map(holds_tests, olds))


def _fits(statement: Definition, plan: FilePlan, support: Support) -> bool:
    """Whether a statement that is wanted can go in, given the names that the module has."""
    rebound = support.rebinds(statement)
    if rebound and not (plan.is_wide and _may_keep(statement, plan, support)):
        plan.cannot_rebind(min(rebound))
        return False
    for name in statement.bound:
        plan.check_new_name(name)
    return True


def _drop_statement(statement: Definition, plan: FilePlan, support: Support) -> None:
    changes = support.effects.changes(statement.node)
    # A loop goes by what it fills, not by its variable; a bare call by what it calls.
    names = (changes or statement.bound) if isinstance(statement.node, ast.For) else (statement.bound or changes)
    for name in sorted(names or called_by(statement.node)):
        plan.drop(name, Scope.FILE if _may_keep(statement, plan, support) else None)
