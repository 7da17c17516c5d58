"""Merge a reply's class into the user's, member by member. A member that the reply lacks stays."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from audition.python import layout
from audition.python.changes.mentions import attributes
from audition.python.locate import Module
from audition.python.names import bindings
from audition.python.nodes import FunctionNode, accessor, does_nothing, statements
from audition.python.replies.effects import DefinitionNode, bound_by, run_at_once
from audition.python.replies.functions import with_comments_of
from audition.python.replies.omissions import is_placeholder
from audition.python.replies.statements import ReplyStatement, same_value
from audition.python.text import Edit, end_line, first_line, indent_of, split_lines


def changed_members(owner: ast.ClassDef, offered: Sequence[ReplyStatement]) -> list[ReplyStatement]:
    """The members that are new or have a new value. Of several versions of one, the last counts."""
    present = list(bindings(owner))
    latest: dict[object, ReplyStatement] = {}
    for member in offered:
        node = member.node
        olds = [old for name, old in present if name in member.binds]
        is_new_class = isinstance(node, ast.ClassDef) and not olds
        if (
            not member.binds
            or (is_placeholder(node) and not is_new_class)
            or any(same_value(node, old) for old in olds)
        ):
            continue
        is_handler = "_" in member.binds  # of a `singledispatchmethod`, which may have many
        kind = accessor(node) if isinstance(node, FunctionNode) else ()
        latest[ast.dump(node) if is_handler else (frozenset(member.binds), kind)] = member
    return list(latest.values())


def reached_members(
    members: Mapping[ast.ClassDef, Sequence[ReplyStatement]], users: Sequence[ast.stmt]
) -> set[ReplyStatement]:
    """The new members that `users` name as an attribute, directly or through each other."""
    offered: dict[str, list[ReplyStatement]] = {}
    for owner, own in members.items():
        present = {name for name, _ in bindings(owner)}
        for member in own:
            # In a dataclass, an annotated name is a field, and would change the class's signature.
            is_field = isinstance(member.node, ast.AnnAssign) and bool(owner.decorator_list or not member.node.value)
            for name in member.binds if present.isdisjoint(member.binds) and not is_field else ():
                offered.setdefault(name, []).append(member)
    reached, pending = set[ReplyStatement](), list(users)
    while pending:
        user = pending.pop()
        names = attributes(user)
        names |= {node.id for node in run_at_once(user) if isinstance(node, ast.Name)}
        for member in (member for name in names for member in offered.pop(name, ())):
            reached.add(member)
            pending.append(member.node)
    return reached


def changed_heading(owner: ast.ClassDef, offered: ReplyStatement) -> ast.ClassDef | None:
    """The class with its new bases and decorators, and no body. A reply that gives none leaves the user's."""
    node = offered.node
    assert isinstance(node, ast.ClassDef)
    bases = node if node.bases or node.keywords else owner
    if [ast.unparse(base) for base in bases.bases] == ["object"] and not owner.bases:
        bases = owner
    new, old = (ast.parse(f"class {owner.name}: pass").body[0] for _ in range(2))
    assert isinstance(new, ast.ClassDef) and isinstance(old, ast.ClassDef)
    vars(old).update(vars(owner), body=old.body)
    vars(new).update(vars(old), bases=bases.bases, keywords=bases.keywords)
    new.decorator_list = node.decorator_list or owner.decorator_list
    return new if ast.dump(new) != ast.dump(old) else None


def class_edits(
    module: Module,
    owner: ast.ClassDef,
    heading: ast.ClassDef | None,
    members: Sequence[ReplyStatement],
    rewritten: Sequence[FunctionNode],
    unit: str,
) -> Iterator[Edit]:
    """`rewritten` are the class's methods that get a new text."""
    lines, margin = module.lines, indent_of(module.lines[owner.lineno - 1])
    old_heading = new_heading = layout.heading(lines, owner)
    if heading:
        bare = split_lines(ast.unparse(heading).lstrip("\n"))[:-1]
        new_heading = with_comments_of(old_heading, "".join(margin + line for line in bare))
    if not layout.starts_its_line(lines, owner.body[0]):  # such as `class Empty(Exception): pass`
        indent, rebound = margin + unit, {name for member in members for name in member.binds}
        old = [
            node for node in statements(owner) if not (members and does_nothing(node)) and not bound_by(node) & rebound
        ]
        texts = [f"{indent}{layout.source_of(lines, node)}\n" for node in old]
        text = _joined([layout.docstring(lines, owner, unit) + "".join(texts)], members, module, indent, unit)
        yield first_line(owner), end_line(owner), new_heading + text
        return
    if heading:
        yield first_line(owner), first_line(owner) + len(split_lines(old_heading)), new_heading
    yield from _member_edits(module, owner, members, rewritten, unit)


def _member_edits(
    module: Module, owner: ast.ClassDef, members: Sequence[ReplyStatement], rewritten: Sequence[FunctionNode], unit: str
) -> Iterator[Edit]:
    lines, body = module.lines, statements(owner)
    indent = indent_of(lines[owner.body[0].lineno - 1])
    if members and body and all(map(does_nothing, body)):
        gap = "\n" * (len(body) < len(owner.body) and bool(lines[first_line(body[0]) - 1].strip()))
        yield first_line(body[0]), end_line(body[-1]), gap + _joined([], members, module, indent, unit)
        return
    names = {name for name, _ in bindings(owner)} | {name for member in members for name in member.binds}
    data = [node for node in body if isinstance(node, ast.Assign | ast.AnnAssign)]
    after: dict[ast.stmt | None, list[ReplyStatement]] = {}
    for member in members:
        node = member.node
        olds = [old for old in body if bound_by(old) == member.binds != {"_"}]
        if olds and not (isinstance(node, FunctionNode) and isinstance(olds[-1], FunctionNode)):
            yield member.replacing(olds[-1], module, unit)
        elif any(
            (isinstance(part, ast.Name) and part.id in names - member.binds) or _is_accessor(part)
            for part in run_at_once(node)
        ):
            after.setdefault(owner.body[-1], []).append(member)  # it uses other members while the class is built
        elif isinstance(node, FunctionNode):
            last = max((other for other in rewritten if other in body), key=first_line, default=owner.body[-1])
            after.setdefault(last, []).append(member)
        else:  # the order of a dataclass's fields and of an enum's members matters, so new ones follow the old
            docstring = owner.body[: len(owner.body) - len(body)]
            after.setdefault(next(iter((*data[-1:], *docstring)), None), []).append(member)
    for above, group in after.items():
        if above is None:
            at = first_line(owner) + len(split_lines(layout.heading(lines, owner)))
            yield at, at, _joined([], group, module, indent, unit) + "\n"
        else:
            at = layout.end_of_block(lines, above)
            is_apart = above not in data or isinstance(group[0].node, DefinitionNode)
            yield at, at, "\n" * is_apart + _joined([], group, module, indent, unit)


def _joined(texts: list[str], members: Sequence[ReplyStatement], module: Module, indent: str, unit: str) -> str:
    """The members after `texts`, with a blank line around each definition."""
    text, was_definition = "".join(texts), False
    for member in members:
        is_definition = isinstance(member.node, DefinitionNode)
        text += "\n" * bool(text and (is_definition or was_definition)) + member.as_addition(module, indent, unit)
        was_definition = is_definition
    return text


def _is_accessor(node: ast.AST) -> bool:
    return isinstance(node, FunctionNode) and bool(accessor(node))
