"""Choose among a reply's statements outside any class: what its functions need, and what else it offers."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence

from audition.python.names import Import, bindings, own_statements, same_meaning
from audition.python.nodes import FunctionNode, is_stub, statements
from audition.python.replies.blocks import ParsedBlock
from audition.python.replies.demos import demo_statements
from audition.python.replies.effects import DefinitionNode, Effects, bound_by
from audition.python.replies.importing import source_file
from audition.python.replies.matching import Offer
from audition.python.replies.omissions import is_placeholder
from audition.python.replies.plan import FilePlan
from audition.python.replies.statements import ReplyStatement, same_value


class Support:
    """The reply's statements that are neither plain imports nor restatements, and which names each one builds."""

    def __init__(self, plan: FilePlan, offer: Offer) -> None:
        module, target_names = plan.module, plan.target_names
        self.present = plan.present
        nodes = (*own_statements(module.tree), *(other.node for other in offer.others))
        self.effects = Effects({node.name: node for node in nodes if isinstance(node, DefinitionNode)})
        self._target_names = target_names
        self._plan = plan
        self._module = module

        offered = [other for other in offer.others if not isinstance(other.node, Import)]
        members = (member.node for group in offer.members.values() for member in group)
        functions = (*(version.node for version in offer.functions.values()), *members)
        wanted = set[str]().union(*map(self.effects.needs, functions)) if offered else set()
        self.demo = demo_statements(offered, self.effects, target_names, wanted, self.present)
        self._drafts = offer.drafts
        self.statements = [other for other in self._latest(offered) if not self._is_restated(other)]
        self._builders = self._index_builders()

    def needed_for(self, names: Iterable[str]) -> tuple[list[ReplyStatement], set[str]]:
        """The statements that build these names, or a name that those use in turn; and every name on the way."""
        found, seen, pending = set[ReplyStatement](), set[str](), set(names)
        while pending:
            seen.add(name := pending.pop())
            for statement in self._builders.get(name, ()):
                if statement not in found:
                    found.add(statement)
                    pending |= self.needs(statement) - seen
        return [statement for statement in self.statements if statement in found], seen

    def needs(self, statement: ReplyStatement) -> set[str]:
        needs = self.effects.needs(statement.node)
        # A loop's own variables must not draw in another loop that happens to use the same names.
        return needs - statement.binds if isinstance(statement.node, ast.For | ast.With) else needs

    def rebinds(self, statement: ReplyStatement) -> set[str]:
        """The module's names to which it gives another meaning."""
        is_loop = isinstance(statement.node, ast.For)
        return {
            name
            for name, node in bindings(ast.Module([statement.node], []))
            if name in self.present
            and not (name == "_" and isinstance(node, DefinitionNode | ast.For))
            and not (is_loop and all(self._is_in_a_loop(other) for other in self.present[name]))
            and not (node is not statement.node and any(same_value(node, other) for other in self.present[name]))
        }

    def unprompted(self) -> list[ReplyStatement]:
        """What the reply offers for the file whether or not anything uses it."""
        return [
            statement
            for statement in self.statements
            if statement not in self.demo
            and (statement.code not in self._drafts or self.rebinds(statement))
            and not (is_placeholder(statement.node) and not isinstance(statement.node, ast.ClassDef))
        ]

    def _is_in_a_loop(self, node: ast.stmt) -> bool:
        loops = (loop for loop in self._module.tree.body if isinstance(loop, ast.For))
        return any(loop.lineno <= node.lineno <= (loop.end_lineno or 0) for loop in loops)

    def _latest(self, offered: Sequence[ReplyStatement]) -> list[ReplyStatement]:
        """Where several blocks define a name, one block's statements count. A block may also repeat a function."""
        home: dict[str, ParsedBlock] = {}
        last: dict[str, ReplyStatement] = {}
        for statement in sorted(offered, key=lambda other: (other not in self.demo, other.code not in self._drafts)):
            if isinstance(statement.node, DefinitionNode | ast.Assign | ast.AnnAssign | ast.Try | ast.If):
                for name in statement.binds - {"_"}:
                    if name not in home or not is_placeholder(statement.node):
                        home[name], last[name] = statement.code, statement
        order = {code: index for index, code in enumerate(dict.fromkeys(other.code for other in offered))}

        def is_superseded(statement: ReplyStatement) -> bool:
            node, code = statement.node, statement.code
            if isinstance(node, DefinitionNode) and not node.decorator_list and node.name in last:
                return last[node.name] is not statement and isinstance(last[node.name].node, DefinitionNode)
            if not isinstance(node, ast.For) and any(home.get(name, code) is not code for name in statement.binds):
                return True
            return any(order[home.get(name, code)] > order[code] for name in self.effects.changes(node))

        return [statement for statement in offered if not is_superseded(statement)]

    def _is_restated(self, statement: ReplyStatement) -> bool:
        node = statement.node
        if not statement.binds:
            same_kind = (other for other in self._module.tree.body if type(other) is type(node))
            return any(same_value(node, other) for other in same_kind)
        if not statement.binds <= self.present.keys():
            return False
        if is_placeholder(node):
            return True
        others = [other for name in statement.binds for other in self.present[name]]
        if isinstance(node, ast.Try | ast.If):  # an import with a fallback, for a name that is imported already
            inner = list(bindings(ast.Module([node], [])))
            return statement.binds == {name for name, part in inner if any(same_value(part, o) for o in others)}
        if isinstance(others[-1], ast.ImportFrom):
            return self._restates_import(node, others[-1])
        return any(
            same_value(node, other)
            for other in (*others, *self._module.tree.body)
            if type(other) is type(node) or other in others
        )

    def _restates_import(self, node: ast.stmt, imported: ast.ImportFrom) -> bool:
        """Whether the reply only repeats a definition that the module imports, as its prompt showed it."""
        path = source_file(imported, self._module.path, self._plan.paths)
        source = self._plan.load(path) if path else None
        old = dict(bindings(source.tree)).get(imported.names[0].name) if source else None
        return old is not None and _is_copy(node, old)

    def _index_builders(self) -> dict[str, list[ReplyStatement]]:
        builders: dict[str, list[ReplyStatement]] = defaultdict(list)
        bound = {name for statement in self.statements if statement not in self.demo for name in statement.binds}
        for statement in self.statements:
            # A variable that only demo code defines is still taken, if a function turns out to need it.
            is_taken = statement not in self.demo or (
                bound.isdisjoint(statement.binds) and self._is_fallback(statement)
            )
            for name in statement.binds - set(self._target_names) if is_taken else ():
                builders[name].append(statement)
        new = builders.keys() - self.present.keys()
        for statement in self.statements:
            # `@target.register` and `target.cache = {}` are part of the target. `HANDLERS.append(target)` is not.
            extends = self._target_names if isinstance(statement.node, DefinitionNode | ast.Assign) else ()
            for name in self.effects.changes(statement.node) if statement not in self.demo else ():
                if name in new or name in extends:
                    builders[name].append(statement)
        return builders

    def _is_fallback(self, statement: ReplyStatement) -> bool:
        is_definition = isinstance(statement.node, DefinitionNode | ast.Assign | ast.AnnAssign)
        return is_definition and statement.binds.isdisjoint(self.present)


def _is_copy(theirs: ast.stmt, ours: ast.stmt) -> bool:
    """Whether a definition repeats another, perhaps with only some of its members, or with placeholders for them."""
    if isinstance(theirs, ast.ClassDef) and isinstance(ours, ast.ClassDef):
        members = [member for member in statements(theirs) if bound_by(member)]
        olds = list(bindings(ours))
        return all(any(name in bound_by(new) and _is_copy(new, old) for name, old in olds) for new in members)
    if isinstance(theirs, FunctionNode) and isinstance(ours, FunctionNode):
        return is_stub(theirs) or same_meaning(theirs, ours)
    return same_value(theirs, ours)
