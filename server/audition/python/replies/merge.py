"""Apply what a reply offers for one file, and list what its scope leaves out."""

import ast
import builtins
import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from audition.errors import InvalidReply
from audition.model.code import Dropped, Scope
from audition.python.imports import import_edits, may_come_from_star, provides
from audition.python.locate import Function, FunctionNode, Module, is_stub, statements
from audition.python.names import Import, bindings, same_meaning
from audition.python.replies import classes, functions, placement
from audition.python.replies.effects import Definition, bound_by
from audition.python.replies.importing import forgotten_imports, import_lines, offered_imports, source_file
from audition.python.replies.matching import Offer
from audition.python.replies.statements import Statement, holds_tests, is_test, same_value
from audition.python.replies.support import Support
from audition.python.splice import function_edit
from audition.python.text import Edit, end_line, first_line, parse_statement


@dataclass
class Merged:
    edits: list[Edit] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)  # why the edits are useless without something in `dropped`
    has_target: bool = False  # whether the reply gave a target, changed or not


@dataclass
class FileMerge:
    """`scope` is `file` for any file that the reply may change freely."""

    module: Module
    targets: Sequence[Function]
    offer: Offer
    scope: Scope
    unit: str  # one level of indentation
    paths: Collection[str]
    load: Callable[[str], Module | None]

    def __post_init__(self) -> None:
        self._merged = Merged()
        self._is_wide = self.scope is Scope.FILE
        self._target_names = {(target.classes or (target.node,))[0].name for target in self.targets}
        self._support = Support(self.module, self.offer, self._target_names, self._restates_import)
        self._new_code: list[tuple[ast.stmt, ast.stmt]] = []  # each with the user's function or class that it is for
        self._withheld: set[str] = set()  # the module's names whose definitions the reply changed in vain

    def run(self) -> Merged:
        rewritten = [
            function
            for name, version in self.offer.functions.items()
            if self._merge_function(function := self.module.functions[name], version)
        ]
        self._merge_classes(rewritten)
        self._merge_module_level()
        return self._merged

    def _merge_function(self, function: Function, version: functions.Version) -> bool:
        is_target = any(function is target for target in self.targets)
        is_restated = functions.restates(version, function)
        if is_stub(version.node):
            self._merged.has_target |= is_target and is_restated and bool(statements(version.node))
            return False
        if not is_target:
            owner = (function.classes or (function.node,))[0]
            if is_restated and (not self._is_wide or is_test(owner)):
                return False
            if not self._is_wide or is_test(owner):
                self._withhold(function.name, owner)
                return False
        self._merged.has_target |= is_target
        rewrite_with = functions.with_new_body if self.scope is Scope.BODY else functions.with_new_header_and_body
        rewrite = rewrite_with(self.module, function, version)
        for part in rewrite.left_out:
            if part == "doctests":
                self._drop(f"{function.name}.__doc__", None)
            else:
                self._merged.dropped.append(Dropped(part, self.module.path, function.name, Scope.FUNCTION))
        if rewrite.text is None:
            self._merged.obstacles.append(f"a parameter of `{function.name}` hides a name that the reply's body uses")
        if rewrite.text in (None, function.text):
            return False
        self._merged.edits.append(function_edit(function, rewrite.text))
        node = parse_statement(rewrite.text)
        assert isinstance(node, FunctionNode)
        self._new_code.append((_without_header(node) if self.scope is Scope.BODY else node, function.node))
        return True

    def _merge_classes(self, rewritten: Sequence[Function]) -> None:
        members = {owner: classes.changed_members(owner, own) for owner, own in self.offer.members.items()}
        of_targets = {owner: members.get(owner, []) for target in self.targets for owner in target.classes[-1:]}
        reached = classes.reached_members(of_targets, [node for node, _ in self._new_code])
        for owner in dict.fromkeys((*self.offer.headings, *members)):
            name, top = self._class_name(owner), self._outermost_class(owner)
            is_open = self._is_wide and not is_test(top)
            heading = (
                classes.changed_heading(owner, self.offer.headings[owner]) if owner in self.offer.headings else None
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
                elif olds:
                    self._withhold(f"{name}.{min(member.binds)}", top, can_be_kept=not loses_tests)
                else:
                    self._withhold(f"{name}.{min(member.binds)}", top)
            if heading or kept:
                methods = [function.node for function in rewritten]
                self._merged.edits += classes.class_edits(self.module, owner, heading, kept, methods, self.unit)
                self._new_code += [(node, owner) for node in filter(None, (heading, *(new.node for new in kept)))]

    def _merge_module_level(self) -> None:
        support = self._support
        users: dict[int, set[str]] = defaultdict(set)
        for node, old in self._new_code:
            users[self._index_of(old)] |= support.effects.needs(node)
        for target in self.targets:  # a decorated target may have handlers: `@target.register`
            if target.node.decorator_list and not target.classes and self._index_of(target.node) in users:
                users[self._index_of(target.node)].add(target.node.name)
        unprompted = support.unprompted()
        chosen = {statement for statement in unprompted if self._is_wide and self._may_keep(statement)}
        needed, names = support.needed_for(set[str]().union(*users.values(), *map(support.needs, chosen)))
        chosen.update(needed)
        kept = []
        for statement in support.statements:
            if statement in chosen and self._fits(statement):
                kept.append(statement)
            elif statement in chosen or statement in unprompted:
                self._drop_statement(statement)
        for name in sorted(names & self._withheld - self._target_names):
            self._merged.obstacles.append(self._rebinding(name))
        self._add_imports(names, kept)
        self._merged.edits += placement.statement_edits(self.module, support, kept, users, self.unit)

    def _may_keep(self, statement: Statement) -> bool:
        olds = (old for name in self._support.rebinds(statement) for old in self._support.present[name])
        return not is_test(statement.node) and not any(map(holds_tests, olds))

    def _fits(self, statement: Statement) -> bool:
        rebound = self._support.rebinds(statement)
        if rebound and not (self._is_wide and self._may_keep(statement)):
            self._merged.obstacles.append(self._rebinding(min(rebound)))
            return False
        for name in statement.binds:
            self._check_new_name(name)
        return True

    def _add_imports(self, names: set[str], kept: Sequence[Statement]) -> None:
        present, offered = self._support.present, offered_imports(self.offer.others, self.module)
        defined = {name for statement in kept if isinstance(statement.node, Definition) for name in statement.binds}
        bound = {name for statement in kept for name in statement.binds}
        code = [*(node for node, _ in self._new_code), *(statement.node for statement in kept)]
        wanted = (names | self._unprompted_imports(offered, code)) - self._target_names - defined
        unbound = {name for name in wanted if not (name in offered or name in present or name in bound)}
        lines = [line for name in unbound if "*" not in present for line in forgotten_imports(name, code)]
        if not unbound <= {*vars(builtins), *(line.rpartition(" ")[2] for line in lines)}:
            wanted.add("*")
        redefined = {name for statement in kept for name in self._support.rebinds(statement)}
        for name, node in [(key, node) for key in sorted(wanted) for node in offered.get(key, ())]:
            olds = present.get(name, [])
            if any(same_meaning(node, old) for old in olds):
                if any(provides(old, node, self.module) for old in olds):
                    continue
            elif name == "*" and not self._is_wide:
                self._drop("*", Scope.FILE)
                continue
            elif olds and name != "*":
                if not self._replace_with_import(name, node):
                    continue
                redefined.add(name)
            else:
                self._check_new_name(name)
            lines.append(ast.unparse(node))
        self._merged.edits += import_edits(self.module, import_lines(lines))
        self._merged.edits += placement.without_imports(self.module, redefined)

    def _unprompted_imports(self, offered: dict[str, list[Import]], code: Sequence[ast.stmt]) -> set[str]:
        """The imports to keep although the new code does not name them."""
        names = set()
        # Without it, a helper's annotation could name a class before that is defined.
        is_annotated = any(
            getattr(part, "annotation", None) or getattr(part, "returns", None)
            for node in code
            for part in ast.walk(node)
        )
        if is_annotated and any(getattr(node, "module", "") == "__future__" for node in offered.get("annotations", ())):
            names.add("annotations")
        if self._is_wide and offered:
            for_demos = (self._support.needs(other) for other in self._support.statements)
            # Another file's imports may be there to be re-exported; a target's file keeps those that it uses.
            used = {part.id for part in ast.walk(self.module.tree) if isinstance(part, ast.Name)}
            is_exporter = not self.targets or self.module.path.endswith("__init__.py")
            names |= offered.keys() & used
            names |= offered.keys() - set[str]().union(*for_demos) if is_exporter else set()
        return names

    def _replace_with_import(self, name: str, node: Import) -> bool:
        """Let an import take over a name of the module, if the scope allows."""
        definitions = [old for old in self._support.present[name] if not isinstance(old, Import)]
        has_moved = isinstance(node, ast.ImportFrom) and source_file(node, self.module.path, self.paths) is not None
        is_whole = all(old in self.module.tree.body and bound_by(old) == {name} for old in definitions)
        is_possible = not definitions or (has_moved and is_whole and not any(map(holds_tests, definitions)))
        if not (self._is_wide and is_possible):
            self._drop(name, Scope.FILE if is_possible else None)
            self._merged.obstacles.append(self._rebinding(name))
            return False
        for old in definitions:
            end = end_line(old)
            while end < len(self.module.lines) and not self.module.lines[end].strip():
                end += 1
            self._merged.edits.append((first_line(old), end, ""))
        return True

    def _check_new_name(self, name: str) -> None:
        if name in self._support.present or name.startswith("__"):
            return
        is_builtin = hasattr(builtins, name) and name != "_"
        if is_builtin and (not self._is_wide or any(getattr(n, "id", "") == name for n in ast.walk(self.module.tree))):
            raise InvalidReply(f"the reply would shadow the builtin `{name}` for the whole module")
        if "*" in self._support.present and may_come_from_star(name, self.module):
            raise InvalidReply(f"the reply would rebind `{name}`, which {self.module.path} gets from `import *`")

    def _restates_import(self, node: ast.stmt, imported: ast.ImportFrom) -> bool:
        """Whether the reply only repeats a definition that the module imports, as its prompt showed it."""
        path = source_file(imported, self.module.path, self.paths)
        source = self.load(path) if path else None
        old = dict(bindings(source.tree)).get(imported.names[0].name) if source else None
        return old is not None and _is_copy(node, old)

    def _drop_statement(self, statement: Statement) -> None:
        changes = self._support.effects.changes(statement.node)
        names = (changes or statement.binds) if isinstance(statement.node, ast.For) else (statement.binds or changes)
        for name in sorted(names or self._support.needs(statement))[: None if names else 1]:
            self._drop(name, Scope.FILE if self._may_keep(statement) else None)

    def _withhold(self, name: str, owner: FunctionNode | ast.ClassDef, can_be_kept: bool = True) -> None:
        self._withheld.add(owner.name)
        self._drop(name, Scope.FILE if can_be_kept and not is_test(owner) else None)

    def _drop(self, name: str, scope: Scope | None) -> None:
        self._merged.dropped.append(Dropped("definition", self.module.path, name, scope))

    def _rebinding(self, name: str) -> str:
        return f"the reply would rebind `{name}`, which {self.module.path} already defines"

    def _index_of(self, node: ast.stmt) -> int:
        """Of the top-level statement that holds the node."""
        return next(index for index, top in enumerate(self.module.tree.body) if end_line(top) >= node.lineno)

    def _classes_around(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        inside = ast.walk(self.module.tree.body[self._index_of(owner)])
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


def _is_copy(theirs: ast.stmt, ours: ast.stmt) -> bool:
    """Whether a definition repeats another, perhaps with only some of its members, or with placeholders for them."""
    if isinstance(theirs, ast.ClassDef) and isinstance(ours, ast.ClassDef):
        members = [member for member in statements(theirs) if bound_by(member)]
        olds = list(bindings(ours))
        return all(any(name in bound_by(new) and _is_copy(new, old) for name, old in olds) for new in members)
    if isinstance(theirs, FunctionNode) and isinstance(ours, FunctionNode):
        return is_stub(theirs) or same_meaning(theirs, ours)
    return same_value(theirs, ours)
