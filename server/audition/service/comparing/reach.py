"""Which marks are goals for one subject, and which places in its code are still unreached."""

import ast
import itertools
import operator
from collections.abc import Collection, Iterable, Iterator, Sequence, Set

from audition.behaviour.compared import defaults
from audition.behaviour.goals import Goals, Region, Site, Sites
from audition.behaviour.steps import joined
from audition.guest.audition_guest.branches import Way, operands, parts
from audition.model.agreement import Coverage, Unreached
from audition.model.code import Target
from audition.python.changes.canonical import canonical
from audition.python.dead_ends import dead_ends
from audition.python.nodes import last_name
from audition.service.comparing.marked_code import MarkedCode
from audition.testing.marking import Mark

_LONGEST_INPUT = 600  # characters


class Reach:
    def __init__(
        self, code: MarkedCode, targets: Sequence[Target], changed_values: Set[str], reached: list[int], key: str
    ) -> None:
        """`changed` names values outside functions. `reached` has the marks that any compared input has set."""
        self._code, self._functions, self._key = code, code.used_by(targets), key
        self.was_searched = False  # before this comparison
        self._statements = [[each for each in own if each.function in self._functions] for own in code.statements]
        possible, readers = self._possible(), self._readers_of(changed_values)
        reading = code.where(lambda mark: mark.statement.node in readers)
        wanted = [
            (one | other) & marks for one, other, marks in zip(code.changed(targets), reading, possible, strict=True)
        ]
        within, regions = code.marks_in(self._functions), list(self._regions(possible))
        self.goals = Goals(within, wanted, reached, regions, self._sites(wanted), code.compared.has_current)

    @property
    def is_run(self) -> bool:
        return any(map(operator.and_, self.goals.within, self.goals.reached))

    def unreached(self) -> dict[int, tuple[Unreached, ...]]:
        """By candidate: its own places, and the base's where it has nothing unreached in their stead."""
        code, has_base = self._code, self._code.compared.has_current
        if not self.is_run:
            return {}  # no input ran it, or it was compiled without marks. Either is a gap of its own
        missed = [_outermost(code.among(version, marks)) for version, marks in enumerate(self.goals.unreached)]
        found = {}
        for version in code.versions[has_base:]:
            hunks = {self._hunk(version, mark) for mark in missed[version]}
            of_base = (mark for mark in missed[0] if has_base and self._hunk(0, mark) not in hunks)
            found[version] = (
                *(self._place(version, mark) for mark in missed[version]),
                *(self._place(0, mark, is_in_base=True) for mark in of_base),
            )
        return {version: places for version, places in found.items() if places}

    def coverage(self, was_searched: bool) -> Coverage:
        goals = self.goals
        reached = tuple(map(_numbers_in, map(operator.and_, goals.reached, goals.within)))
        return Coverage(self._key, tuple(map(_numbers_in, goals.wanted)), reached, was_searched or self.was_searched)

    def go_on_from(self, earlier: Iterable[Coverage]) -> None:
        for coverage in (each for each in earlier if each.key == self._key):
            self.was_searched = coverage.was_searched
            for version, (wanted, reached) in enumerate(zip(coverage.wanted, coverage.reached, strict=True)):
                self.goals.wanted[version] |= sum(1 << 8 * number for number in wanted)
                self.goals.reached[version] |= sum(1 << 8 * number for number in reached)

    def _place(self, version: int, mark: Mark, is_in_base: bool = False) -> Unreached:
        branch = mark.branch
        code, way = (ast.unparse(branch[0]), branch[1].value) if branch else (mark.statement.first_line, "")
        nearest = joined(self.goals.nearest(version, self._code.marks[version].index(mark)))
        path = mark.statement.position[0]
        return Unreached(path, mark.line, code, way, is_in_base, nearest if len(nearest) <= _LONGEST_INPUT else "")

    def _sites(self, goals: Sequence[int]) -> Sites:
        found: list[dict[tuple[int, int], Site]] = []
        alike: dict[str, Site] = {}
        for marks, wanted in zip(self._code.marks, goals, strict=True):
            found.append({})
            for at, mark in enumerate(marks):
                if mark.branch or mark.statement.function not in self._functions:
                    continue
                for number, (left, right) in enumerate(itertools.pairwise(operands(mark.statement.node)), 1):
                    if right.operation:
                        site = Site(left.node, right.operation, right.node, bool(wanted >> 8 * at & 1))
                        found[-1][at, number] = alike.setdefault(canonical(*site[:3]), site)
        return found

    def _hunk(self, version: int, mark: Mark) -> tuple[Target, int]:
        """Alike for the statements that stand in each other's place."""
        function = mark.statement.function
        earlier = (each for each in self._statements[version] if each.position < mark.statement.position)
        return function, sum(each.function == function and each.node in self._code.counterparts for each in earlier)

    def _possible(self) -> list[int]:
        """Whether a loop can run zero times depends on all the code before it, so that is tried but not demanded."""
        dead = {end for target in self._functions for f in self._code.versions_of(target) for end in dead_ends(f.node)}

        def is_possible(mark: Mark) -> bool:
            if mark.statement.function not in self._functions or mark.statement.node in dead:
                return False
            node, way = mark.branch or (None, None)
            return way is not Way.EMPTY and (node, way is Way.TRUE) not in dead

        return self._code.where(is_possible)

    def _readers_of(self, changed_values: Set[str]) -> set[ast.stmt]:
        """A changed value shows only where it is read: a constant, a default, or what a changed statement assigns."""
        code = self._code
        readers = set()
        for function in self._functions:
            nodes = [each.node for own in self._statements for each in own if each.function == function]
            changed = {*changed_values, *_changed_defaults(code, function)}
            changed |= {name for node in nodes if node not in code.counterparts for name in _names(node, ast.Store)}
            readers |= {node for node in nodes if not changed.isdisjoint(_names(node, ast.Load))}
        return readers

    def _regions(self, possible: Sequence[int]) -> Iterator[Region]:
        numbers = [_numbers_by_statement(marks) for marks in self._code.marks]
        for statement in self._statements[0]:
            if row := self._code.counterparts.get(statement.node):
                entrance = [1 << 8 * own[node][0] for own, node in zip(numbers, row, strict=True)]
                inside = [
                    marks & sum(1 << 8 * number for part in ast.walk(node) for number in own.get(part, ()))
                    for own, node, marks in zip(numbers, row, possible, strict=True)
                ]
                if inside != entrance:
                    yield Region(entrance, inside)


def _numbers_by_statement(marks: Sequence[Mark]) -> dict[ast.AST, list[int]]:
    found: dict[ast.AST, list[int]] = {}
    for number, mark in enumerate(marks):
        found.setdefault(mark.statement.node, []).append(number)
    return found


def _names(statement: ast.stmt, use: type[ast.expr_context]) -> set[str]:
    nodes = (part.node for part in parts(statement))
    return {
        last_name(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, use)
    }


def _changed_defaults(code: MarkedCode, target: Target) -> set[str]:
    each = [{(name, canonical(node)) for name, node in defaults(f.syntax).items()} for f in code.versions_of(target)]
    return {name for name, _ in set.union(*each) - set.intersection(*each)}


def _outermost(missed: Collection[Mark]) -> list[Mark]:
    """Without those that follow from another: what is inside an unreached statement, and the way that leads to one."""
    statements = [mark.statement.node for mark in missed if not mark.branch]
    inner = {part for node in statements for part in ast.walk(node) if part is not node}
    found: dict[ast.stmt, Mark] = {}
    for mark in missed:
        node = mark.statement.node
        leads_to_one = mark.branch and any(part in statements for part in ast.iter_child_nodes(node))
        if node not in inner and not leads_to_one:
            found.setdefault(node, mark)
    return list(found.values())


def _numbers_in(marks: int) -> tuple[int, ...]:
    as_bytes = marks.to_bytes(marks.bit_length() // 8 + 1, "little")
    return tuple(number for number, is_set in enumerate(as_bytes) if is_set)
