"""Add the imports that the kept code needs, and remove those that it takes the place of."""

import ast
import builtins
from collections.abc import Sequence

from audition.model.code import Scope
from audition.python.imports import import_edits, provides
from audition.python.names import Import, same_meaning
from audition.python.replies import placement
from audition.python.replies.effects import DefinitionNode, bound_by, run_at_once
from audition.python.replies.importing import forgotten_imports, import_lines, offered_imports, source_file
from audition.python.replies.matching import Offer
from audition.python.replies.plan import FilePlan
from audition.python.replies.statements import ReplyStatement, holds_tests
from audition.python.replies.support import Support
from audition.python.text import end_line, first_line


def add_imports(
    plan: FilePlan, offer: Offer, support: Support, names: set[str], kept: Sequence[ReplyStatement]
) -> None:
    """`names` are all that the new code uses, and `kept` the statements that go in beside the functions."""
    present, offered = plan.present, offered_imports(offer.others, plan.module)
    defined = {name for statement in kept if isinstance(statement.node, DefinitionNode) for name in statement.binds}
    bound = {name for statement in kept for name in statement.binds}
    code = [*(node for node, _ in plan.new_code), *(statement.node for statement in kept)]
    wanted = (names | _unprompted_imports(plan, support, offered, code)) - plan.target_names - defined
    unbound = {name for name in wanted if not (name in offered or name in present or name in bound)}
    lines = [line for name in unbound if "*" not in present for line in forgotten_imports(name, code)]
    if not unbound <= {*vars(builtins), *(line.rpartition(" ")[2] for line in lines)}:
        wanted.add("*")  # a name that nothing else explains may come from the reply's `import *`
    redefined = {name for statement in kept for name in support.rebinds(statement)}
    for name, node in [(key, node) for key in sorted(wanted) for node in offered.get(key, ())]:
        olds = present.get(name, [])
        if any(same_meaning(node, old) for old in olds):
            if any(provides(old, node, plan.module) for old in olds):
                continue
        elif name == "*" and not plan.is_wide:
            plan.drop("*", Scope.FILE)
            continue
        elif olds and name != "*":
            if not _replace_with_import(plan, name, node):
                continue
            redefined.add(name)
        else:
            plan.check_new_name(name)
        lines.append(ast.unparse(node))
    plan.edits += import_edits(plan.module, import_lines(lines))
    plan.edits += placement.without_imports(plan.module, redefined)


def _unprompted_imports(
    plan: FilePlan, support: Support, offered: dict[str, list[Import]], code: Sequence[ast.stmt]
) -> set[str]:
    """The imports to keep although the new code does not name them."""
    names = set()
    # Without `from __future__ import annotations`, an annotation cannot name a class that is defined later.
    is_annotated = any(
        getattr(part, "annotation", None) or getattr(part, "returns", None)
        for node in code
        for part in run_at_once(node)
    )
    if is_annotated and any(getattr(node, "module", "") == "__future__" for node in offered.get("annotations", ())):
        names.add("annotations")
    if plan.is_wide and offered:
        used_by_statements = (support.needs(other) for other in support.statements)
        # An import that nothing uses may be there to be re-exported, but hardly from a target's own module.
        used = {part.id for part in ast.walk(plan.module.tree) if isinstance(part, ast.Name)}
        is_exporter = not plan.targets or plan.module.path.endswith("__init__.py")
        names |= offered.keys() & used - plan.present.keys()
        names |= offered.keys() - set[str]().union(*used_by_statements) if is_exporter else set()
    return names


def _replace_with_import(plan: FilePlan, name: str, node: Import) -> bool:
    """Let an import take over a name of the module, if the scope allows."""
    definitions = [old for old in plan.present[name] if not isinstance(old, Import)]
    has_moved = isinstance(node, ast.ImportFrom) and source_file(node, plan.module.path, plan.paths) is not None
    is_whole = all(old in plan.module.tree.body and bound_by(old) == {name} for old in definitions)
    is_possible = not definitions or (has_moved and is_whole and not any(map(holds_tests, definitions)))
    if not (plan.is_wide and is_possible):
        plan.drop(name, Scope.FILE if is_possible else None)
        plan.cannot_rebind(name)
        return False
    for old in definitions:
        end = end_line(old)
        while end < len(plan.module.lines) and not plan.module.lines[end].strip():
            end += 1
        plan.edits.append((first_line(old), end, ""))
    return True
