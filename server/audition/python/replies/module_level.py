"""Decide which of a reply's statements outside functions and classes are kept, and which are named as dropped."""

import ast
from collections import defaultdict

from audition.model.code import Scope
from audition.python.replies import placement
from audition.python.replies.effects import called_by
from audition.python.replies.import_choice import add_imports
from audition.python.replies.matching import Offer
from audition.python.replies.plan import FilePlan
from audition.python.replies.statements import ReplyStatement, holds_tests, is_test
from audition.python.replies.support import Support


def merge_module_level(plan: FilePlan, offer: Offer, withheld: set[str]) -> None:
    """`withheld` are the names of functions and classes that the reply changed, and that stay as they were."""
    support = Support(plan, offer)
    users: dict[int, set[str]] = defaultdict(set)
    for node, old in plan.new_code:
        users[plan.index_of(old)] |= support.effects.needs(node)
    for target in plan.targets:  # a decorated target may have handlers: `@target.register`
        if target.node.decorator_list and not target.classes and plan.index_of(target.node) in users:
            users[plan.index_of(target.node)].add(target.node.name)
    unprompted = support.unprompted()
    chosen = {statement for statement in unprompted if plan.is_wide and _may_keep(statement, support)}
    needed, names = support.needed_for(set[str]().union(*users.values(), *map(support.needs, chosen)))
    chosen.update(needed)
    kept = []
    for statement in support.statements:
        if statement in chosen and _fits(statement, plan, support):
            kept.append(statement)
        elif statement in chosen or statement in unprompted:
            _drop_statement(statement, plan, support)
    for name in sorted(names & withheld - plan.target_names):
        plan.cannot_rebind(name)
    add_imports(plan, offer, support, names, kept)
    plan.edits += placement.statement_edits(plan.module, support, kept, users, plan.unit)


def _may_keep(statement: ReplyStatement, support: Support) -> bool:
    """Whether a wide enough scope would: it must neither be a test nor replace one."""
    olds = (old for name in support.rebinds(statement) for old in support.present[name])
    return not is_test(statement.node) and not any(map(holds_tests, olds))


def _fits(statement: ReplyStatement, plan: FilePlan, support: Support) -> bool:
    """Whether a statement that is wanted can go in, given the names that the module has."""
    rebound = support.rebinds(statement)
    if rebound and not (plan.is_wide and _may_keep(statement, support)):
        plan.cannot_rebind(min(rebound))
        return False
    for name in statement.binds:
        plan.check_new_name(name)
    return True


def _drop_statement(statement: ReplyStatement, plan: FilePlan, support: Support) -> None:
    changes = support.effects.changes(statement.node)
    # A loop goes by what it fills, not by its variable; a bare call by what it calls.
    names = (changes or statement.binds) if isinstance(statement.node, ast.For) else (statement.binds or changes)
    for name in sorted(names or called_by(statement.node)):
        plan.drop(name, Scope.FILE if _may_keep(statement, support) else None)
