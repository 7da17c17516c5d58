"""Merge a reply's class into the user's, member by member. A member that the reply lacks stays."""

import ast
import copy
import textwrap
from collections.abc import Collection, Mapping, Sequence

from audition.python import layout
from audition.python.changes.draft import Draft
from audition.python.changes.mentions import attributes
from audition.python.definitions import Definition, Kind
from audition.python.names import bindings
from audition.python.nodes import FunctionNode, accessor, does_nothing
from audition.python.replies.effects import run_at_once
from audition.python.replies.functions import with_comments_of
from audition.python.replies.matching import Offer
from audition.python.replies.omissions import is_placeholder
from audition.python.replies.plan import FilePlan
from audition.python.replies.statements import as_addition, holds_tests, in_place_of, same_value
from audition.python.text import indent_of


def merge_classes(plan: FilePlan, offer: Offer, rewritten: Collection[Definition]) -> None:
    """`rewritten` are the functions that got a new text."""
    members = {owner: _changed_members(owner, offered) for owner, offered in offer.members.items()}
    of_targets = {owner: members.get(owner, []) for target in plan.targets for owner in target.owners[-1:]}
    reached = _reached_members(of_targets, [node for node, _ in plan.new_code])
    for owner in dict.fromkeys((*offer.headings, *members)):
        if owner in offer.headings:
            _merge_heading(plan, owner, offer.headings[owner])
        kept = []
        for member in members.get(owner, ()):
            olds = [old for name, old in bindings(owner.node) if name in member.bound]
            loses_tests = not member.function and any(map(holds_tests, olds))
            if member in reached or (plan.may_change(owner) and not loses_tests):
                kept.append(member)
                plan.new_code.append((member.node, plan.module.top_of(owner)))
            else:
                plan.withhold(f"{owner.name}.{min(member.bound)}", owner, can_be_kept=not loses_tests)
        if kept:
            _put_members(plan.draft, owner, kept, rewritten)


def _changed_members(owner: Definition, offered: Sequence[Definition]) -> list[Definition]:
    """The members that are new or have a new value. Of several versions of one, the last counts."""
    present = list(bindings(owner.node))
    latest: dict[object, Definition] = {}
    for member in (member for member in offered if member.bound):
        olds = [old for name, old in present if name in member.bound]
        is_new_class = member.kind is Kind.CLASS and not olds
        if (is_placeholder(member.node) and not is_new_class) or any(same_value(member.node, old) for old in olds):
            continue
        is_handler = "_" in member.bound  # of a `singledispatchmethod`, which may have many
        latest[member.syntax if is_handler else (member.bound, member.function and accessor(member.function))] = member
    return list(latest.values())


def _reached_members(members: Mapping[Definition, Sequence[Definition]], users: Sequence[ast.stmt]) -> set[Definition]:
    """The new members that `users` name as an attribute, directly or through each other."""
    offered: dict[str, list[Definition]] = {}
    for owner, changed in members.items():
        for member in changed:
            if member.bound.isdisjoint(dict(bindings(owner.node))) and not _is_field(member.node, owner.node):
                for name in member.bound:
                    offered.setdefault(name, []).append(member)
    reached, pending = set[Definition](), list(users)
    while pending and offered:
        user = pending.pop()
        names = attributes(user) | {node.id for node in run_at_once(user) if isinstance(node, ast.Name)}
        for member in (member for name in names for member in offered.pop(name, ())):
            reached.add(member)
            pending.append(member.node)
    return reached


def _is_field(member: ast.stmt, owner: ast.stmt) -> bool:
    """In a dataclass, an annotated name is a field, and would change the class's signature."""
    return isinstance(member, ast.AnnAssign) and bool(getattr(owner, "decorator_list", None) or not member.value)


def _merge_heading(plan: FilePlan, owner: Definition, offered: Definition) -> None:
    """A reply that gives no bases, or no decorators, leaves the user's."""
    ours, theirs = owner.node, offered.node
    assert isinstance(ours, ast.ClassDef) and isinstance(theirs, ast.ClassDef)
    new = copy.copy(ours)
    new.body, new.decorator_list = [ast.Pass()], theirs.decorator_list or ours.decorator_list
    says_nothing = not ours.bases and [ast.unparse(base) for base in theirs.bases] == ["object"]
    if (theirs.bases or theirs.keywords) and not says_nothing:
        new.bases, new.keywords = theirs.bases, theirs.keywords
    if layout.bare_heading(new) == layout.bare_heading(ours):
        return
    if plan.may_change(owner):
        text = textwrap.indent(layout.bare_heading(new), indent_of(owner.code[0]))
        plan.draft.rewrite_header(owner, with_comments_of(layout.heading_of(owner), text))
        plan.new_code.append((new, plan.module.top_of(owner)))
    else:
        plan.withhold(owner.name, owner)


def _put_members(
    draft: Draft, owner: Definition, members: Sequence[Definition], rewritten: Collection[Definition]
) -> None:
    body = draft.statements(owner)
    indent = indent_of(body[0].body[0])
    code = [old for old in body if old.kind is not Kind.DOCSTRING]
    is_empty = all(does_nothing(old.node) for old in code)
    names = {name for found in (*body, *members) for name in found.bound}
    # The order of a dataclass's fields and of an enum's members matters, so new ones follow the old.
    below_data = 1 + max((i for i, old in enumerate(body) if old.kind in (Kind.ASSIGNMENT, Kind.DOCSTRING)), default=-1)
    below_methods = 1 + max((i for i, old in enumerate(body) if old in rewritten), default=len(body) - 1)
    for member in members:
        olds = [old for old in body if old.bound == member.bound != {"_"}]
        if olds and not (member.function and olds[-1].function):
            draft.rewrite(olds[-1], in_place_of(olds[-1], member, draft.unit))
            continue
        if is_empty or _uses_as_the_class_is_built(member, names - member.bound):
            at = len(body)
        else:
            at = below_methods if member.function else below_data
        draft.add(as_addition(member, draft.module.text, indent, draft.unit), owner, next(iter(body[at:]), None))
    if is_empty:
        for placeholder in code:
            draft.remove(placeholder)


def _uses_as_the_class_is_built(member: Definition, names: Collection[str]) -> bool:
    return any(
        (isinstance(part, ast.Name) and part.id in names) or (isinstance(part, FunctionNode) and accessor(part))
        for part in run_at_once(member.node)
    )
