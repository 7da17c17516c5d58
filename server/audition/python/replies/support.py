"""Choose among a reply's statements outside any class: what its functions need, and what else it offers."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from audition.python.changes.canonical import canonical
from audition.python.changes.imports import imported_names, source_file
from audition.python.definitions import Definition, Kind
from audition.python.names import bindings, bound_by
from audition.python.nodes import DefinitionNode, FunctionNode, is_stub, statements
from audition.python.replies.blocks import Block
from audition.python.replies.demos import demo_statements
from audition.python.replies.effects import Effects
from audition.python.replies.matching import Offer
from audition.python.replies.omissions import is_placeholder
from audition.python.replies.plan import Binding, FilePlan
from audition.python.replies.statements import same_value


class Support:
    """The reply's statements that are neither plain imports nor restatements, and which names each one builds."""

    def __init__(self, plan: FilePlan, offer: Offer) -> None:
        self._plan, self._offer, self._present = plan, offer, plan.present
        self._target_names = plan.target_names
        ours = (old.node for olds in plan.present.values() for old in olds)
        nodes = (*ours, *(other.node for other in offer.others))
        self.effects = Effects({node.name: node for node in nodes if isinstance(node, DefinitionNode)})

        offered = {other: block for other, block in offer.others.items() if not other.imported}
        members = (member.node for group in offer.members.values() for member in group)
        functions = (*(version.node for version in offer.functions.values()), *members)
        wanted = set[str]().union(*map(self.effects.needs, functions)) if offered else set()
        self._demo = demo_statements(offered, self.effects, self._target_names, wanted, self._present)
        self.statements = [other for other in self._latest(offered) if not self._is_restated(other)]
        self._builders = self._index_builders()

    def block_of(self, statement: Definition) -> Block:
        return self._offer.others[statement]

    def needed_for(self, names: Iterable[str]) -> tuple[list[Definition], set[str]]:
        """The statements that build these names, or a name that those use in turn; and every name on the way."""
        found, seen, pending = set[Definition](), set[str](), set(names)
        while pending:
            seen.add(name := pending.pop())
            for statement in self._builders.get(name, ()):
                if statement not in found:
                    found.add(statement)
                    pending |= self.needs(statement) - seen
        return [statement for statement in self.statements if statement in found], seen

    def needs(self, statement: Definition) -> set[str]:
        needs = self.effects.needs(statement.node)
        # A loop's own variables must not draw in another loop that happens to use the same names.
        return needs - statement.bound if isinstance(statement.node, ast.For | ast.With) else needs

    def rebinds(self, statement: Definition) -> set[str]:
        """The module's names to which it gives another meaning."""

        def is_harmless(name: str, node: ast.stmt, olds: Sequence[Binding]) -> bool:
            if name == "_" and isinstance(node, DefinitionNode | ast.For):
                return True
            if isinstance(statement.node, ast.For) and all(isinstance(old.top.node, ast.For) for old in olds):
                return True
            return node is not statement.node and any(same_value(node, old.node) for old in olds)

        known = ((name, node) for name, node in statement.bindings if name in self._present)
        return {name for name, node in known if not is_harmless(name, node, self._present[name])}

    def unprompted(self) -> list[Definition]:
        """What the reply offers for the file whether or not anything uses it."""
        return [
            statement
            for statement in self.statements
            if statement not in self._demo
            and (self.block_of(statement) not in self._offer.drafts or self.rebinds(statement))
            and (statement.kind is Kind.CLASS or not is_placeholder(statement.node))
        ]

    def _latest(self, offered: Mapping[Definition, Block]) -> list[Definition]:
        """Where several blocks define a name, one block's statements count. A block may also repeat a function."""
        last: dict[str, Definition] = {}
        drafts = self._offer.drafts
        for found in sorted(offered, key=lambda found: (found not in self._demo, offered[found] not in drafts)):
            if isinstance(found.node, DefinitionNode | ast.Assign | ast.AnnAssign | ast.Try | ast.If):
                for name in found.bound - {"_"}:
                    if name not in last or not is_placeholder(found.node):
                        last[name] = found
        order = {block: index for index, block in enumerate(dict.fromkeys(offered.values()))}

        def is_superseded(statement: Definition) -> bool:
            node, block = statement.node, offered[statement]
            if isinstance(node, DefinitionNode) and not node.decorator_list and node.name in last:
                return last[node.name] is not statement and last[node.name].defines
            is_bound_elsewhere = any(offered[last[name]] is not block for name in statement.bound if name in last)
            if is_bound_elsewhere and not isinstance(node, ast.For):
                return True
            return any(order[offered[last[name]]] > order[block] for name in self.effects.changes(node) if name in last)

        return [statement for statement in offered if not is_superseded(statement)]

    def _is_restated(self, statement: Definition) -> bool:
        node = statement.node
        if not statement.bound <= self._present.keys():
            return False
        olds = [old.node for name in statement.bound for old in self._present[name]]
        if olds and is_placeholder(node):
            return True
        if olds and isinstance(node, ast.Try | ast.If):  # an import with a fallback, of a name that is imported
            repeated = {name for name, part in statement.bindings if any(same_value(part, old) for old in olds)}
            return repeated == statement.bound
        if olds and isinstance(olds[-1], ast.ImportFrom):
            return self._restates_import(node, olds[-1])
        alike = (old.node for old in self._plan.body if type(old.node) is type(node) and old.bound == statement.bound)
        return any(same_value(node, old) for old in (*olds, *alike))

    def _restates_import(self, node: ast.stmt, imported: ast.ImportFrom) -> bool:
        """Whether the reply only repeats a definition that the module imports, as its prompt showed it."""
        [name] = imported_names(imported)
        path = source_file(name, self._plan.module.path, self._plan.paths)
        source = self._plan.load(path) if path else None
        old = dict(bindings(source.syntax)).get(name.name) if source else None
        return old is not None and _is_copy(node, old)

    def _index_builders(self) -> dict[str, list[Definition]]:
        builders: dict[str, list[Definition]] = defaultdict(list)
        bound = {name for statement in self.statements if statement not in self._demo for name in statement.bound}
        for statement in self.statements:
            # A variable that only demo code defines is still taken, if a function turns out to need it.
            is_taken = statement not in self._demo or (
                bound.isdisjoint(statement.bound) and self._is_fallback(statement)
            )
            if is_taken:
                for name in statement.bound - set(self._target_names):
                    builders[name].append(statement)
        new = builders.keys() - self._present.keys()
        for statement in self.statements:
            if statement in self._demo:
                continue
            # `@target.register` and `target.cache = {}` are part of the target. `HANDLERS.append(target)` is not.
            extends = self._target_names if isinstance(statement.node, DefinitionNode | ast.Assign) else ()
            for name in self.effects.changes(statement.node):
                if name in new or name in extends:
                    builders[name].append(statement)
        return builders

    def _is_fallback(self, statement: Definition) -> bool:
        is_definition = statement.defines or statement.kind is Kind.ASSIGNMENT
        return is_definition and statement.bound.isdisjoint(self._present)


def _is_copy(theirs: ast.stmt, ours: ast.stmt) -> bool:
    """Whether a definition repeats another, perhaps with only some of its members, or with placeholders for them."""
    if isinstance(theirs, ast.ClassDef) and isinstance(ours, ast.ClassDef):
        members = [member for member in statements(theirs) if bound_by(member)]
        olds = list(bindings(ours))
        return all(any(name in bound_by(new) and _is_copy(new, old) for name, old in olds) for new in members)
    if isinstance(theirs, FunctionNode) and isinstance(ours, FunctionNode):
        return is_stub(theirs) or canonical(*statements(theirs)) == canonical(*statements(ours))
    return same_value(theirs, ours)
