"""Add the imports that a reply's kept code needs: those that it gives, and the usual ones that it forgot."""

import ast
import builtins
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from audition.model.code import Scope
from audition.python.changes.imports import ImportedName, imported_names, source_file, with_names
from audition.python.definitions import Definition
from audition.python.names import Import
from audition.python.replies.effects import run_at_once
from audition.python.replies.matching import Offer
from audition.python.replies.plan import Binding, FilePlan
from audition.python.replies.statements import holds_tests
from audition.python.replies.support import Support

# Names that replies often use without importing them.
_USUAL_HOMES = {
    name: home
    for home, names in {
        "collections": "ChainMap Counter OrderedDict defaultdict deque namedtuple",
        "datetime": "timedelta timezone",
        "decimal": "Decimal",
        "fractions": "Fraction",
        "functools": "cmp_to_key lru_cache partial reduce wraps",
        "itertools": "accumulate chain combinations groupby islice permutations zip_longest",
        "math": "ceil floor gcd sqrt",
        "pathlib": "Path",
        "typing": "Any Callable Dict Iterable Iterator List Optional Sequence Set Tuple Union",
    }.items()
    for name in names.split()
}


def add_imports(plan: FilePlan, offer: Offer, support: Support, names: set[str], kept: Sequence[Definition]) -> None:
    """`names` are all that the new code uses, and `kept` the statements that go in beside the functions."""
    present, offered = plan.present, _offered_imports(offer.others, plan)
    defined = {statement.short_name for statement in kept}
    bound = {name for statement in kept for name in statement.bound}
    code = [*(node for node, _ in plan.new_code), *(statement.node for statement in kept)]
    wanted = (names | _unprompted_imports(plan, support, offered, code)) - plan.target_names - defined
    unbound = {name for name in wanted if not (name in offered or name in present or name in bound)}
    added = [new for name in unbound if "*" not in present for new in _forgotten_imports(name, code)]
    if not unbound <= {*vars(builtins), *(new.name for new in added)}:
        wanted.add("*")  # a name that nothing else explains may come from the reply's `import *`
    added += [new for name in sorted(wanted) for new in offered.get(name, ()) if _admit(new, plan)]
    redefined = {name for statement in kept for name in support.rebinds(statement)}
    plan.draft.remove_imports(redefined | plan.replaced_by_imports)
    for line in _import_lines(added):
        plan.draft.add_to_opening(line)


def _offered_imports(statements: Iterable[Definition], plan: FilePlan) -> dict[str, list[ImportedName]]:
    """By the name that they bind. Those from the module itself only show how it is used, and are left out."""
    offered: dict[str, list[ImportedName]] = {}
    for new in (new for statement in statements for new in statement.imported if not _is_from_itself(new, plan)):
        # `import a.b` and `import a.c` both bind `a`, and stars add up. Otherwise the last import wins.
        adds_up = new.name == "*" or not (new.source or new.alias)
        earlier = [other for other in offered.get(new.bound, ()) if adds_up and bool(other.source) == bool(new.source)]
        offered[new.bound] = [*earlier, new]
    return offered


def _is_from_itself(name: ImportedName, plan: FilePlan) -> bool:
    """Also through its package, which may re-export what the module defines."""
    path = plan.module.path
    if source_file(name, path, [path]):
        return True
    is_package = bool(name.source) and name.source.rpartition(".")[2] == PurePosixPath(path).parent.name
    return is_package and any(not isinstance(old.node, Import) for old in plan.present.get(name.bound, ()))


def _unprompted_imports(
    plan: FilePlan, support: Support, offered: dict[str, list[ImportedName]], code: Sequence[ast.stmt]
) -> set[str]:
    """The imports to keep although the new code does not name them."""
    names = set()
    # Without `from __future__ import annotations`, an annotation cannot name a class that is defined later.
    if ImportedName("__future__", "annotations") in offered.get("annotations", ()):
        parts = (part for node in code for part in run_at_once(node))
        if any(getattr(part, "annotation", None) or getattr(part, "returns", None) for part in parts):
            names.add("annotations")
    if plan.is_wide:
        names |= {name for name in offered if name not in plan.present and plan.is_used(name)}
        # An import that nothing uses may be there to be re-exported, but hardly from a target's own module.
        if not plan.targets or plan.module.path.endswith("__init__.py"):
            names |= offered.keys() - set[str]().union(*map(support.needs, support.statements))
    return names


def _forgotten_imports(name: str, users: Sequence[ast.stmt]) -> Iterator[ImportedName]:
    if name not in _USUAL_HOMES and name not in sys.stdlib_module_names:
        return
    attributes = {
        node.attr
        for user in users
        for node in ast.walk(user)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == name
    }
    if name in _USUAL_HOMES:
        yield ImportedName(_USUAL_HOMES[name], name)
    elif name == "datetime" and not attributes & {"datetime", "date", "time", "timedelta", "timezone", "UTC"}:
        yield ImportedName("datetime", "datetime")
    elif name == "urllib":
        yield from (ImportedName("", f"urllib.{part}") for part in attributes & {"parse", "request", "error"})
    elif attributes and name not in ("this", "antigravity"):
        yield ImportedName("", name)


def _admit(new: ImportedName, plan: FilePlan) -> bool:
    """Whether the module lacks this import, and may get it. Whatever it takes the place of is then removed."""
    olds = plan.present.get(new.bound, [])
    imports = [(name, old) for old in olds if isinstance(old.node, Import) for name in imported_names(old.node)]
    if same := [(name, old) for name, old in imports if name.meaning == new.meaning]:
        return not any(_provides(name, old, new) for name, old in same)
    if new.name == "*" and not plan.is_wide:
        plan.drop("*", Scope.FILE)
        return False
    if olds and new.name != "*":
        return _make_way_for(new, plan)
    plan.check_new_name(new.bound)
    return True


def _provides(present: ImportedName, binding: Binding, wanted: ImportedName) -> bool:
    """Not if only a type checker sees it, or if it is `import a` and `import a.b` is wanted."""
    otherwise = binding.top.members[1:]
    if binding.top.is_for_typing and not any(present.bound in clause.bound for clause in otherwise):
        return False
    return bool(wanted.source) or f"{present.name}.".startswith(f"{wanted.name}.")


def _make_way_for(new: ImportedName, plan: FilePlan) -> bool:
    """Let an import take over a name of the module, if the scope allows."""
    name = new.bound
    definitions = [old for old in plan.present[name] if not isinstance(old.node, Import)]
    has_moved = source_file(new, plan.module.path, plan.paths) is not None
    are_removable = all(old.node is old.top.node and old.top.bound == {name} for old in definitions)
    has_tests = any(holds_tests(old.node) for old in definitions)
    is_possible = not definitions or (has_moved and are_removable and not has_tests)
    if not (plan.is_wide and is_possible):
        plan.drop(name, Scope.FILE if is_possible else None)
        plan.cannot_rebind(name)
        return False
    for old in definitions:
        plan.draft.remove(old.top)
    plan.replaced_by_imports.add(name)
    return True


def _import_lines(names: Iterable[ImportedName]) -> list[str]:
    """As an import sorter would write them, with the names from one module on one line."""
    lines: dict[str, str] = {}
    for name in sorted(set(names)):
        key = name.source if name.source and name.name != "*" and not name.alias else name.statement
        lines[key] = with_names(lines[key], [name], ()) if key in lines else f"{name.statement}\n"
    return list(lines.values())
