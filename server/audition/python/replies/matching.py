"""Work out which of a file's functions and classes each definition in a reply stands for.

A reply is looser than a second version of the file: it may show a method without its class or its decorators, wrap a
function in a class of its own, or give only a body.
"""

import ast
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from audition.python.locate import Function, Module
from audition.python.names import own_statements
from audition.python.nodes import FunctionNode, accessor, is_stub, last_name, statements
from audition.python.replies.blocks import Block, ParsedBlock, as_body
from audition.python.replies.functions import ReplyFunction, restates
from audition.python.replies.parameters import parameter_names
from audition.python.replies.statements import ReplyStatement

_DISPATCHERS = ("register", "dispatch", "multimethod")


@dataclass
class Offer:
    """All that a reply says about one file."""

    functions: dict[str, ReplyFunction] = field(default_factory=dict)  # by the name of the file's function
    headings: dict[ast.ClassDef, ReplyStatement] = field(default_factory=dict)  # by the file's class
    members: dict[ast.ClassDef, list[ReplyStatement]] = field(default_factory=lambda: defaultdict(list))  # new, or data
    others: list[ReplyStatement] = field(default_factory=list)  # at the level of the module
    drafts: set[ParsedBlock] = field(default_factory=set)  # blocks whose every target a later block gives again


def match(module: Module, targets: Sequence[Function], blocks: Sequence[Block]) -> Offer:
    matcher = _Matcher(module, targets)
    for code in filter(None, (block.code for block in blocks)):
        matcher.read(code)
    matcher.read_wrappers()
    offer = matcher.offer
    if len(targets) == 1 and targets[0].name not in offer.functions:
        _read_bare_body(offer, targets[0], blocks)
    final = [offer.functions[target.name].lines for target in targets if target.name in offer.functions]
    offer.drafts = {code for code in matcher.with_targets if all(code.lines is not lines for lines in final)}
    return offer


def _read_bare_body(offer: Offer, target: Function, blocks: Sequence[Block]) -> None:
    for block in reversed(blocks):
        if (body := as_body(block, target)) and isinstance(node := body.scope.body[0], FunctionNode):
            offer.functions[target.name] = ReplyFunction(body.lines, node, has_signature=False)
            offer.others = [other for other in offer.others if other.code is not block.code]
            offer.others += [ReplyStatement(body, other) for other in body.scope.body[1:]]
            return


class _Matcher:
    def __init__(self, module: Module, targets: Sequence[Function]) -> None:
        self.offer = Offer()
        self.with_targets: set[ParsedBlock] = set()
        self._module = module
        self._targets = {target.name: target for target in targets}
        self._by_name = defaultdict(list)
        for function in module.functions.values():
            if function.name in self._targets or not _has_decorator(function.node, "overload"):
                self._by_name[function.node.name].append(function)
        self._top_classes = _classes_in(module.tree)
        # A reply may show a nested class without the classes around it.
        self._top_classes = {owner.name: owner for target in targets for owner in target.classes} | self._top_classes
        self._taken: set[str] = set()  # by the block being read
        self._last_class = next((target.classes[-1] for target in targets if target.classes), None)

    def read(self, code: ParsedBlock) -> None:
        self._taken = set()
        self._read_scope(code, code.scope.body, None)

    def read_wrappers(self) -> None:
        """Take a target that has no version yet from a class that the reply made up, such as `class Solution`."""
        for wrapper in reversed(list(self.offer.others)):
            if not isinstance(wrapper.node, ast.ClassDef):
                continue
            methods = {node.name: node for node in wrapper.node.body if isinstance(node, FunctionNode)}
            missing = [target for name, target in self._targets.items() if name not in self.offer.functions]
            # Any class has an `__init__`, so once a target was found, one more class is a helper and no wrapper.
            found = [target for target in missing if target.node.name in methods and not self.with_targets]
            if found:
                self.offer.others.remove(wrapper)
                if found[0].classes:
                    self._read_scope(wrapper.code, statements(wrapper.node), found[0].classes[-1])
                for target in (target for target in found if not target.classes):
                    self._take(target, wrapper.code, methods[target.node.name])

    def _read_scope(self, code: ParsedBlock, body: Sequence[ast.stmt], owner: ast.ClassDef | None) -> None:
        classes = _classes_in(owner) if owner else self._top_classes
        for node in body:
            if isinstance(node, ast.ClassDef) and node.name in classes:
                self.offer.headings[classes[node.name]] = ReplyStatement(code, node)
                self._read_scope(code, statements(node), classes[node.name])
            elif isinstance(node, FunctionNode) and (function := self._counterpart(code, node, owner)):
                self._take(function, code, node)
            elif isinstance(node, FunctionNode) and _has_decorator(node, "overload"):
                continue
            elif not self._read_conditional(code, node, owner, classes):
                self._add(ReplyStatement(code, node), owner)

    def _read_conditional(
        self, code: ParsedBlock, node: ast.stmt, owner: ast.ClassDef | None, classes: dict[str, ast.ClassDef]
    ) -> bool:
        """Read an `if` or a `try` for the definitions in it, if it holds a target or one that the file has so too."""
        if isinstance(node, FunctionNode | ast.ClassDef):
            return False
        direct = (owner or self._module.tree).body
        inner = [part for part in own_statements(node) if isinstance(part, FunctionNode | ast.ClassDef)]
        for part in inner:
            if isinstance(part, ast.ClassDef):
                is_known = part.name in classes and classes[part.name] not in direct
            else:
                known = self._counterpart(code, part, owner)
                is_known = known is not None and (known.name in self._targets or known.node not in direct)
            if is_known:
                self._read_scope(code, inner, owner)
                return True
        return False

    def _add(self, statement: ReplyStatement, owner: ast.ClassDef | None) -> None:
        node = statement.node
        is_indented_member = node.col_offset > 0 and isinstance(statement.code.scope, ast.If)
        if owner is None and self._last_class and is_indented_member and isinstance(node, FunctionNode | ast.Assign):
            owner = self._last_class
        if owner is None and isinstance(node, FunctionNode) and _looks_like_a_method(node):
            if self._last_class:
                self.offer.members[self._last_class].append(statement)
        elif owner:
            self.offer.members[owner].append(statement)
        else:
            self.offer.others.append(statement)

    def _take(self, function: Function, code: ParsedBlock, node: FunctionNode) -> None:
        self._taken.add(function.name)
        self._last_class = function.classes[-1] if function.classes else self._last_class
        if not is_stub(node) or function.name not in self.offer.functions:
            self.offer.functions[function.name] = ReplyFunction(code.lines, node)
            if function.name in self._targets:
                self.with_targets.add(code)

    def _counterpart(self, code: ParsedBlock, node: FunctionNode, owner: ast.ClassDef | None) -> Function | None:
        named = [function for function in self._by_name.get(node.name, ()) if _can_be(node, function.node)]
        if owner:
            options = [function for function in named if function.classes[-1:] == (owner,)]
        elif _looks_like_a_method(node):
            options = [function for function in named if function.classes] or named
        else:
            options = [function for function in named if not function.classes]
            options += [
                function
                for function in named
                if function.classes
                and function.name in self._targets
                and (not options or _has_decorator(function.node, "staticmethod"))
            ]

        def fit(function: Function) -> tuple[bool | int, ...]:
            is_target = function.name in self._targets
            return (
                function.name not in self._taken,
                not is_stub(node) and restates(ReplyFunction(code.lines, node), function),
                is_target,
                function.classes[-1:] == (self._last_class,) and not is_target,
                parameter_names(node) == parameter_names(function.node),
                len(parameter_names(node)) == len(parameter_names(function.node)),
                # Of several definitions, Python keeps the last. A reply that gives them all does so in order.
                -function.start if is_target or node not in code.scope.body else function.start,
            )

        return options[0] if len(options) == 1 else max(options, key=fit, default=None)


def _can_be(theirs: FunctionNode, ours: FunctionNode) -> bool:
    """Several functions may share a name: a property's parts, and the handlers of a `singledispatch` function."""
    if theirs.name == "_" or all(any(_has_decorator(node, mark) for mark in _DISPATCHERS) for node in (theirs, ours)):
        return not theirs.decorator_list or _registration(theirs) == _registration(ours)
    if _has_decorator(theirs, "overload") != _has_decorator(ours, "overload") and theirs.decorator_list:
        return False
    is_property_part = accessor(theirs) or _has_decorator(theirs, "property")
    return not is_property_part or accessor(theirs) == accessor(ours)


def _registration(node: FunctionNode) -> list[str]:
    by_annotation = not any(isinstance(decorator, ast.Call) for decorator in node.decorator_list)
    annotations = [part.annotation for part in node.args.args if part.annotation and by_annotation]
    return list(map(ast.dump, (*node.decorator_list, *annotations[:1])))


def _classes_in(scope: ast.AST) -> dict[str, ast.ClassDef]:
    return {node.name: node for node in own_statements(scope) if isinstance(node, ast.ClassDef)}


def _looks_like_a_method(node: FunctionNode) -> bool:
    first = [part.arg for part in (*node.args.posonlyargs, *node.args.args)][:1]
    return first == ["self"] or _has_decorator(node, "staticmethod") or _has_decorator(node, "classmethod")


def _has_decorator(node: FunctionNode, name: str) -> bool:
    return any(last_name(decorator) == name for decorator in node.decorator_list)
