"""Which functions a change touches."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from audition.model.code import Impact, Target
from audition.model.review import Behaviour, Reason, ReviewedFunction
from audition.python.changes.canonical import canonical
from audition.python.changes.matching import shares_its_name
from audition.python.locate import Function, Module
from audition.python.nodes import outside_the_body, statements

Modules = Mapping[str, Module]  # by path


def listed(impact: Impact, readers: Sequence[Target], before: Modules, after: Modules) -> list[ReviewedFunction]:
    """In the order of their files. Those that are to be compared are NOT_MEASURED so far."""
    # Where a name is defined more often than before, the base may have no function that goes by it.
    added = [*impact.added, *(target for target in impact.changed if not function_in(before, target))]
    # A second `def` of a name takes the place of the first, and gives it back when it goes.
    redefined = [target for target in (*added, *impact.removed) if _stands_on_both_sides(target, before, after)]
    added, removed = ([target for target in side if target not in redefined] for side in (added, impact.removed))
    moved_from = dict(_moves(added, removed))
    edited, reading = {*impact.changed, *redefined, *added}, {*impact.readers, *readers}
    found = []
    for target in dict.fromkeys((*impact.changed, *redefined, *added, *impact.readers, *readers)):
        new, former_path = after[target.path].functions[target.name], moved_from.get(target)
        old = function_in(before, Target(former_path or target.path, target.name))
        if old is None or (target in added and not former_path):
            behaviour, reason = Behaviour.NEW, Reason.CODE
        elif target not in edited:
            behaviour, reason = Behaviour.NOT_MEASURED, Reason.READS
        elif _has_nothing_to_run(old, new):
            behaviour, reason = Behaviour.SAME, Reason.WORDING
        elif former_path or not _runs_alike(old, new):
            behaviour, reason = Behaviour.NOT_MEASURED, Reason.CODE
        elif target in reading:
            behaviour, reason = Behaviour.NOT_MEASURED, Reason.READS
        else:
            behaviour, reason = Behaviour.SAME, Reason.WORDING
        found.append(ReviewedFunction(target, behaviour, new.node.lineno, new.digest, reason, former_path))
    moved = {Target(path, target.name) for target, path in moved_from.items()}
    found += (ReviewedFunction(target, Behaviour.REMOVED) for target in removed if target not in moved)
    return sorted(found, key=lambda function: (function.target.path, not function.line, function.line))


def with_renamed_compared(
    functions: Sequence[ReviewedFunction], renames: Mapping[str, str], before: Modules
) -> Iterator[ReviewedFunction]:
    """The old name stays listed as removed, since callers outside the project lose it."""
    former_names = {new: old for old, new in renames.items()}
    for function in functions:
        former = ".".join(former_names.get(part, part) for part in function.target.name.split("."))
        was_there = former != function.target.name and function_in(before, Target(function.target.path, former))
        is_renamed = was_there and function.behaviour is Behaviour.NEW
        yield replace(function, behaviour=Behaviour.NOT_MEASURED) if is_renamed else function


def function_in(modules: Modules, target: Target) -> Function | None:
    return modules[target.path].functions.get(target.name) if target.path in modules else None


def _stands_on_both_sides(target: Target, before: Modules, after: Modules) -> bool:
    sides = function_in(before, target), function_in(after, target)
    return "#" not in target.name and all(side and not shares_its_name(side.definition) for side in sides)


def _moves(added: Sequence[Target], removed: Sequence[Target]) -> Iterator[tuple[Target, str]]:
    """A name that leaves one file, and turns up in one other."""
    arrivals, departures = (Counter(target.name for target in targets) for targets in (added, removed))
    former_paths = {target.name: target.path for target in removed}
    for target in added:
        if arrivals[target.name] == departures[target.name] == 1 and former_paths[target.name] != target.path:
            yield target, former_paths[target.name]


def _has_nothing_to_run(old: Function, new: Function) -> bool:
    return all(function.is_stub and not function.wants_a_body for function in (old, new))


def _runs_alike(old: Function, new: Function) -> bool:
    def code(function: Function) -> str:
        node = function.syntax
        return canonical(type(node).__name__, *outside_the_body(node), *statements(node))

    return code(old) == code(new)
