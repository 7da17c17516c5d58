"""What a statement outside any function reads and writes, as far as its syntax shows."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping

from audition.python.changes.mentions import mentioned, root_name
from audition.python.names import free_names, own_nodes
from audition.python.nodes import DefinitionNode, FunctionNode


def needed_by(node: ast.stmt) -> set[str]:
    """The module's names that the statement uses, when it runs or when its functions are called."""
    declared = {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}
    try:
        return free_names(node) | declared
    except SyntaxError:  # it does not compile on its own, which matters only if it is kept
        return mentioned(node) | declared


def run_at_once(node: ast.stmt) -> list[ast.AST]:
    """The nodes that are evaluated when the statement runs: not the bodies of its functions."""
    found: list[ast.AST] = []
    pending: list[ast.AST] = [node]
    while pending:
        found.append(part := pending.pop())
        if isinstance(part, FunctionNode):
            pending += filter(None, (*part.decorator_list, part.args, part.returns))
        else:
            pending += [part.args] if isinstance(part, ast.Lambda) else ast.iter_child_nodes(part)
    return found


def called_by(node: ast.stmt) -> set[str]:
    """The names at the root of what the statement calls as it runs: `a` for `a.b(c)`, and for the decorator `@a`."""
    parts = run_at_once(node)
    decorators = [decorator for part in parts if isinstance(part, DefinitionNode) for decorator in part.decorator_list]
    return set(_roots([*(part.func for part in parts if isinstance(part, ast.Call)), *decorators]))


class Effects:
    """Follows calls into the functions and classes of one module."""

    def __init__(self, definitions: Mapping[str, DefinitionNode]) -> None:
        self._definitions = definitions
        self._needs: dict[ast.stmt, set[str]] = {}
        self._changes: dict[str, set[str]] = {}

    def defines(self, name: str) -> bool:
        return name in self._definitions

    def needs(self, node: ast.stmt) -> set[str]:
        if node not in self._needs:
            self._needs[node] = needed_by(node)
        return self._needs[node]

    def needs_at_once(self, node: ast.stmt) -> set[str]:
        """The names that must exist before the statement runs, with those that the functions it calls use."""
        parts = run_at_once(node)
        direct = {part.id for part in parts if isinstance(part, ast.Name)} & self.needs(node)
        calls = [part for part in parts if isinstance(part, ast.Call)]
        arguments = _roots(value for call in calls for value in (*call.args, *(word.value for word in call.keywords)))
        return direct | self._reached({*called_by(node), *arguments} & direct, self._needs_of)

    def changes(self, node: ast.stmt) -> set[str]:
        """The names whose values it alters without binding them: a table that it fills, a registry that it joins."""
        if isinstance(node, DefinitionNode):
            bases = set(_roots(node.bases)) if isinstance(node, ast.ClassDef) else set()
            # A base class may keep a list of its subclasses.
            through = {*_roots(node.decorator_list), *(base for base in bases if self._tracks_subclasses(base))}
            direct = set(_roots(filter(_is_method, node.decorator_list))) | (through & bases)
        else:
            through, direct = called_by(node), set(_altered([node, *own_nodes(node)]))
        return direct.union(*map(self._changed_by_calling, self._reached(through, self._needs_of)))

    def _needs_of(self, name: str) -> set[str]:
        return self.needs(self._definitions[name]) if name in self._definitions else set()

    def _changed_by_calling(self, name: str) -> set[str]:
        if name not in self._changes:
            parts = list(ast.walk(self._definitions[name])) if name in self._definitions else []
            declared = {name for part in parts if isinstance(part, ast.Global) for name in part.names}
            self._changes[name] = declared | (set(_altered(parts)) & self._needs_of(name))
        return self._changes[name]

    def _tracks_subclasses(self, name: str) -> bool:
        base = self._definitions.get(name)
        if not isinstance(base, ast.ClassDef):
            return False
        return bool(base.keywords) or any(getattr(member, "name", "") == "__init_subclass__" for member in base.body)

    @staticmethod
    def _reached(names: Iterable[str], step: Callable[[str], set[str]]) -> set[str]:
        reached, pending = set[str](), set(names)
        while pending:
            reached.add(name := pending.pop())
            pending |= step(name) - reached
        return reached


def _altered(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            yield from _roots([node])
        elif isinstance(node, ast.Expr):
            # A call whose result is thrown away is made for its effect: on its object, or else on its first argument.
            call = node.value.elt if isinstance(node.value, ast.ListComp) else node.value
            if isinstance(call, ast.Call):
                yield from _roots([call.func] if _is_method(call) else [])
                yield from (first.id for first in call.args[:1] if isinstance(first, ast.Name))


def _is_method(node: ast.expr) -> bool:
    return isinstance(node.func if isinstance(node, ast.Call) else node, ast.Attribute)


def _roots(nodes: Iterable[ast.expr]) -> Iterator[str]:
    return filter(None, map(root_name, nodes))
