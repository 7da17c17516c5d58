"""Merge what a reply offers for one file: its functions, then its classes, then all that stands outside them."""

import ast
import copy
from collections.abc import Sequence

from audition.model.code import Dropped, Scope
from audition.python.locate import Function
from audition.python.names import bindings
from audition.python.nodes import FunctionNode, is_stub, statements
from audition.python.replies import classes, functions
from audition.python.replies.matching import Offer
from audition.python.replies.module_level import merge_module_level
from audition.python.replies.plan import FilePlan
from audition.python.replies.statements import holds_tests, is_test
from audition.python.splice import function_edit
from audition.python.text import end_line, parse_statement


class FileMerge:
    def __init__(self, plan: FilePlan, offer: Offer) -> None:
        self._plan, self._offer = plan, offer
        self._withheld: set[str] = set()  # the module's names whose definitions the reply changed beyond its scope

    def run(self) -> None:
        rewritten = [
            function
            for name, version in self._offer.functions.items()
            if self._merge_function(function := self._plan.module.functions[name], version)
        ]
        self._merge_classes(rewritten)
        merge_module_level(self._plan, self._offer, self._withheld)

    def _merge_function(self, function: Function, version: functions.ReplyFunction) -> bool:
        is_target = any(function is target for target in self._plan.targets)
        is_restated = functions.restates(version, function)
        if is_stub(version.node):
            self._plan.has_target |= is_target and is_restated and bool(statements(version.node))
            return False
        if not is_target:
            owner = (function.classes or (function.node,))[0]
            if is_restated and (not self._plan.is_wide or is_test(owner)):
                return False
            if is_restated and function.node.decorator_list and not version.node.decorator_list:
                return False  # repeated for context, with its decorators left off
            if not self._plan.is_wide or is_test(owner):
                self._withhold(function.name, owner)
                return False
        self._plan.has_target |= is_target
        rewrite_with = functions.with_new_body if self._plan.scope is Scope.BODY else functions.with_new_header_and_body
        rewrite = rewrite_with(self._plan.module, function, version)
        for part in rewrite.left_out:
            if part == "doctests":
                self._plan.drop(f"{function.name}.__doc__", None)
            else:
                self._plan.dropped.append(Dropped(part, self._plan.module.path, function.name, Scope.FUNCTION))
        if rewrite.text is None:
            self._plan.obstacles.append(f"a parameter of `{function.name}` hides a name that the reply's body uses")
        if rewrite.text in (None, function.text):
            return False
        self._plan.edits.append(function_edit(function, rewrite.text))
        node = parse_statement(rewrite.text)
        assert isinstance(node, FunctionNode)
        self._plan.new_code.append((_without_header(node) if self._plan.scope is Scope.BODY else node, function.node))
        return True

    def _merge_classes(self, rewritten: Sequence[Function]) -> None:
        members = {owner: classes.changed_members(owner, own) for owner, own in self._offer.members.items()}
        of_targets = {owner: members.get(owner, []) for target in self._plan.targets for owner in target.classes[-1:]}
        reached = classes.reached_members(of_targets, [node for node, _ in self._plan.new_code])
        for owner in dict.fromkeys((*self._offer.headings, *members)):
            name, top = self._class_name(owner), self._outermost_class(owner)
            is_open = self._plan.is_wide and not is_test(top)
            heading = (
                classes.changed_heading(owner, self._offer.headings[owner]) if owner in self._offer.headings else None
            )
            if heading and not is_open:
                self._withhold(name, top)
                heading = None
            kept = []
            for member in members.get(owner, ()):
                olds = [old for known, old in bindings(owner) if known in member.binds]
                loses_tests = not isinstance(member.node, FunctionNode) and any(map(holds_tests, olds))
                if member in reached or (is_open and not loses_tests):
                    kept.append(member)
                else:
                    self._withhold(f"{name}.{min(member.binds)}", top, can_be_kept=not loses_tests)
            if heading or kept:
                methods = [function.node for function in rewritten]
                self._plan.edits += classes.class_edits(
                    self._plan.module, owner, heading, kept, methods, self._plan.unit
                )
                self._plan.new_code += [(node, owner) for node in filter(None, (heading, *(new.node for new in kept)))]

    def _withhold(self, name: str, owner: FunctionNode | ast.ClassDef, can_be_kept: bool = True) -> None:
        self._withheld.add(owner.name)
        self._plan.drop(name, Scope.FILE if can_be_kept and not is_test(owner) else None)

    def _classes_around(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        inside = ast.walk(self._plan.module.tree.body[self._plan.index_of(owner)])
        return [
            node for node in inside if isinstance(node, ast.ClassDef) and node.lineno <= owner.lineno <= end_line(node)
        ]

    def _class_name(self, owner: ast.ClassDef) -> str:
        return ".".join(node.name for node in self._classes_around(owner))

    def _outermost_class(self, owner: ast.ClassDef) -> ast.ClassDef:
        return self._classes_around(owner)[0]


def _without_header(node: FunctionNode) -> ast.stmt:
    """The body under bare parameters, since what the header needs is the user's to supply."""
    bare = copy.copy(node)
    parameters = [ast.arg(part.arg) for part in ast.walk(node.args) if isinstance(part, ast.arg)]
    bare.args, bare.decorator_list, bare.returns = ast.arguments([], parameters, None, [], [], None, []), [], None
    return bare
