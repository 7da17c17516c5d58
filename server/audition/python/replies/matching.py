"""Work out which of a file's functions and classes each definition in a reply stands for.

A reply is looser than a second version of the file: it may show a method without its class or its decorators, wrap a
function in a class of its own, or give only a body.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from audition.python.changes.matching import dispatches_on, is_variant
from audition.python.definitions import Definition, Kind
from audition.python.locate import Function, Module
from audition.python.nodes import FunctionNode, accessor, is_stub, last_name
from audition.python.replies.blocks import Block, as_body
from audition.python.replies.functions import ReplyFunction, restates
from audition.python.replies.parameters import parameter_names
from audition.python.replies.statements import class_body


@dataclass
class Offer:
    """All that a reply says about one file."""

    functions: dict[str, ReplyFunction] = field(default_factory=dict)  # by the name of the file's function
    headings: dict[Definition, Definition] = field(default_factory=dict)  # the reply's class for each of the file's
    members: dict[Definition, list[Definition]] = field(default_factory=lambda: defaultdict(list))  # new, or data
    others: dict[Definition, Block] = field(default_factory=dict)  # at the level of the module
    drafts: set[Block] = field(default_factory=set)  # blocks whose every target a later block gives again


def match(module: Module, targets: Sequence[Function], blocks: Sequence[Block]) -> Offer:
    matcher = _Matcher(module, targets)
    for block in blocks:
        matcher.read(block)
    matcher.read_wrappers()
    offer = matcher.offer
    if len(targets) == 1 and targets[0].name not in offer.functions:
        _read_bare_body(offer, targets[0], blocks)
    offer.drafts = matcher.with_targets - set(matcher.final_blocks.values())
    return offer


def _read_bare_body(offer: Offer, target: Function, blocks: Sequence[Block]) -> None:
    for block in reversed(blocks):
        if (whole := as_body(block, target)) and whole.statements and (node := whole.statements[0].function):
            offer.functions[target.name] = ReplyFunction(whole.statements[0], node)
            offer.others = {other: source for other, source in offer.others.items() if source is not block}
            offer.others |= dict.fromkeys(whole.statements[1:], whole)
            return


class _Matcher:
    def __init__(self, module: Module, targets: Sequence[Function]) -> None:
        self.offer = Offer()
        self.with_targets: set[Block] = set()
        self.final_blocks: dict[str, Block] = {}  # for each target, the block whose version counts
        self._module = module
        self._targets = {target.name: target for target in targets}
        self._by_name = defaultdict(list)
        for function in module.functions.values():
            self._by_name[function.syntax.name].append(function)
        # A reply may show a nested class without the classes around it.
        around_targets = {owner.short_name: owner for target in targets for owner in target.owners}
        self._top_classes = around_targets | _classes_in(module.walk(), "")
        self._taken: set[str] = set()  # by the block being read
        self._last_class = next((target.owners[-1] for target in targets if target.owners), None)

    def read(self, block: Block) -> None:
        self._taken = set()
        self._read_scope(block, block.statements, None)

    def read_wrappers(self) -> None:
        """Take a target that has no version yet from a class that the reply made up, such as `class Solution`."""
        for wrapper, block in reversed(list(self.offer.others.items())):
            # Any class has an `__init__`, so once a target was found, one more class is a helper and no wrapper.
            if wrapper.kind is not Kind.CLASS or self.with_targets:
                continue
            methods = {member.short_name: member for member in wrapper.members if member.function}
            if found := [target for target in self._targets.values() if target.syntax.name in methods]:
                del self.offer.others[wrapper]
                if found[0].owners:
                    self._read_scope(block, class_body(wrapper), found[0].owners[-1])
                for target in (target for target in found if not target.owners):
                    self._take(target, block, methods[target.syntax.name])

    def _read_scope(self, block: Block, body: Sequence[Definition], owner: Definition | None) -> None:
        classes = _classes_in(owner.walk(), f"{owner.name}.") if owner else self._top_classes
        for found in body:
            if found.kind is Kind.CLASS and found.short_name in classes:
                self.offer.headings[classes[found.short_name]] = found
                self._read_scope(block, class_body(found), classes[found.short_name])
            elif function := self._counterpart(block, found, owner):
                self._take(function, block, found)
            elif found.kind is Kind.COMPOUND and (inner := self._known_inside(block, found, owner, classes)):
                self._read_scope(block, inner, owner)
            elif not (found.function and _has_decorator(found.function, "overload")):
                self._add(block, found, owner)

    def _known_inside(
        self, block: Block, compound: Definition, owner: Definition | None, classes: dict[str, Definition]
    ) -> list[Definition]:
        """The definitions under an `if` or a `try`, if one is a target or stands under such a thing in the file too."""
        direct = (owner or self._module).members

        def is_known(part: Definition) -> bool:
            if known := self._counterpart(block, part, owner):
                return known.name in self._targets or known.definition not in direct
            return part.kind is Kind.CLASS and part.short_name in classes and classes[part.short_name] not in direct

        inner = [part for part in compound.walk() if part.defines and part.owner == compound.owner]
        return inner if any(map(is_known, inner)) else []

    def _add(self, block: Block, found: Definition, owner: Definition | None) -> None:
        is_indented_member = block.is_indented and found.node.col_offset > 0
        if owner is None and is_indented_member and isinstance(found.node, FunctionNode | ast.Assign):
            owner = self._last_class
        if owner is None and found.function and _looks_like_a_method(found.function):
            if self._last_class:
                self.offer.members[self._last_class].append(found)
        elif owner:
            self.offer.members[owner].append(found)
        else:
            self.offer.others[found] = block

    def _take(self, function: Function, block: Block, found: Definition) -> None:
        assert found.function
        self._taken.add(function.name)
        self._last_class = function.owners[-1] if function.owners else self._last_class
        if not is_stub(found.function) or function.name not in self.offer.functions:
            self.offer.functions[function.name] = ReplyFunction(found, found.function)
            if function.name in self._targets:
                self.with_targets.add(block)
                self.final_blocks[function.name] = block

    def _counterpart(self, block: Block, found: Definition, owner: Definition | None) -> Function | None:
        if (node := found.function) is None:
            return None
        named = [function for function in self._by_name.get(node.name, ()) if self._can_be(found, function)]
        methods = [function for function in named if function.owners]
        if owner:
            options = [method for method in methods if method.owners[-1] is owner]
        elif _looks_like_a_method(node):
            options = methods or named
        else:
            options = [function for function in named if not function.owners]
            targets = [method for method in methods if method.name in self._targets]
            options += [target for target in targets if not options or _has_decorator(target.syntax, "staticmethod")]

        def fit(function: Function) -> tuple[bool | int, ...]:
            is_target = function.name in self._targets
            return (
                function.name not in self._taken,
                not is_stub(node) and restates(ReplyFunction(found, node), function),
                is_target,
                function.owners[-1:] == [self._last_class] and not is_target,
                parameter_names(node) == parameter_names(function.syntax),
                len(parameter_names(node)) == len(parameter_names(function.syntax)),
                # Of several definitions, Python keeps the last. A reply that gives them all does so in order.
                -function.start if is_target or found not in block.statements else function.start,
            )

        return options[0] if len(options) == 1 else max(options, key=fit, default=None)

    def _can_be(self, found: Definition, function: Function) -> bool:
        """Several functions may share a name: overloads, a property's parts, and a dispatcher's handlers."""
        theirs, ours = found.function, function.syntax
        assert theirs
        is_overload = _has_decorator(ours, "overload")
        if is_overload and function.name not in self._targets:
            return False
        if not theirs.decorator_list:
            return True
        if is_overload or _has_decorator(theirs, "overload"):
            return is_overload == _has_decorator(theirs, "overload")
        if is_variant(found) and is_variant(function.definition):
            return dispatches_on(found) == dispatches_on(function.definition)
        is_property_part = accessor(theirs) or _has_decorator(theirs, "property")
        return not is_property_part or accessor(theirs) == accessor(ours)


def _classes_in(definitions: Iterable[Definition], owner: str) -> dict[str, Definition]:
    return {found.short_name: found for found in definitions if found.kind is Kind.CLASS and found.owner == owner}


def _looks_like_a_method(node: FunctionNode) -> bool:
    first = [part.arg for part in (*node.args.posonlyargs, *node.args.args)][:1]
    return first == ["self"] or _has_decorator(node, "staticmethod") or _has_decorator(node, "classmethod")


def _has_decorator(node: FunctionNode, name: str) -> bool:
    return any(last_name(decorator) == name for decorator in node.decorator_list)
