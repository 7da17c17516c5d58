"""The functions of a passing candidate that are examined, their mutants, and the tests that cover each."""

import ast
import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from audition.model.code import Revision, Target
from audition.model.review import Behaviour, Reason, ReviewedFunction
from audition.model.run import Candidate
from audition.model.turns import in_turns
from audition.python.changes import statement_diff
from audition.python.locate import Function
from audition.python.mutants.mistakes import mistakes_in
from audition.python.mutants.texts import Written, switched
from audition.python.text import encode, is_too_deep
from audition.service.checking.functions import function_in
from audition.service.checking.tested import Tested
from audition.testing import marking
from audition.testing.running.version import Position


class Mutant(NamedTuple):
    function: Target
    written: Written
    tests: Sequence[str]  # that run its statement, the likeliest to notice it first
    is_in_a_changed_line: bool

    @property
    def position(self) -> Position:
        """Of its statement."""
        statement = self.written.mistake.statement
        return self.function.path, statement.lineno, statement.col_offset


@dataclass(frozen=True)
class Subjects:
    tested: Tested
    candidate: Candidate  # with all that the comparison found

    @functools.cached_property
    def functions(self) -> dict[Target, Function]:
        """In a review, one that was held against the base and not seen to differ has passed a better test."""
        review, change = self.candidate.review, self.tested.change

        def is_due(function: ReviewedFunction) -> bool:
            is_new_behaviour = review is None or function.behaviour in (Behaviour.NEW, Behaviour.DIFFERS)
            return bool(function.line) and function.reason is Reason.CODE and is_new_behaviour

        targets = (
            function.target for function in (review.functions if review else change.functions) if is_due(function)
        )
        found = {target: change.after[target.path].functions[target.name] for target in targets}
        return {target: f for target, f in found.items() if not (f.is_stub or is_too_deep(f.node))}

    @functools.cached_property
    def new(self) -> dict[Target, Function]:
        return {target: self.functions[target] for target in self.candidate.new_functions if target in self.functions}

    @property
    def revision(self) -> Revision:
        return self.tested.change.trees.candidate

    @functools.cached_property
    def mutants(self) -> dict[int, Mutant]:
        """By number, from 1. Those in changed lines come first, and the functions take turns."""
        in_order = sorted(in_turns(map(self._mutants_in, self.functions)), key=lambda m: not m.is_in_a_changed_line)
        return dict(enumerate(in_order, 1))

    def switched(self, numbers: Collection[int]) -> Revision:
        """The candidate with these mutants behind the switch."""
        by_path: dict[str, dict[int, Written]] = {}
        for number in numbers:
            by_path.setdefault(self.mutants[number].function.path, {})[number] = self.mutants[number].written
        return self._with({path: switched(self.tested.change.after[path], some) for path, some in by_path.items()})

    def with_only(self, number: int) -> Revision:
        return self._with({self.mutants[number].function.path: self.mutants[number].written.text})

    def tests_of(self, target: Target) -> list[str]:
        passed = set(self.tested.run.report.passed)
        return [test for test in self.tested.reaching.get(target, ()) if test in passed]

    def _with(self, texts: Mapping[str, str]) -> Revision:
        files = self.revision.files
        return self.revision.with_files({path: encode(text, files[path] or b"") for path, text in texts.items()})

    def _mutants_in(self, target: Target) -> Iterator[Mutant]:
        """None in a statement that no test runs. That is said anyway, and the mutants of the way to it stand for it."""
        function, review = self.functions[target], self.candidate.review
        statements = [each.node for each in marking.statements_in(target, function.module, function)]
        former = next((each.former_target for each in self.tested.change.functions if each.target == target), target)
        old = None if target in self.new else function_in(self.tested.change.before, former)
        kept = statement_diff.kept_from(old.syntax, statements) if old else set[ast.stmt]()
        # That no test shows such a difference is said already, and a mutant there may well be the old line.
        open_causes = {
            (d.cause.path, d.cause.line) for d in (review.differences if review else ()) if d.is_open and d.cause
        }
        for statement, tests in zip(statements, self._covering.get(target, ()), strict=False):
            if tests and not (review and statement in kept):
                for written in (Written(function.module, mistake) for mistake in mistakes_in(statement)):
                    if written.can_be_switched and (target.path, written.line) not in open_causes:
                        yield Mutant(target, written, tests, statement not in kept)

    @functools.cached_property
    def _covering(self) -> dict[Target, list[list[str]]]:
        """For each statement in turn. The tests may have run on another text of the same program, with other lines."""
        run, new = self.tested.run, set(self.tested.new_tests)
        ends = sorted(
            map(run.report.finished.__getitem__, run.report.passed),
            key=lambda end: (end.test not in new, round(end.seconds, 2)),
        )
        by_mark: dict[int, list[str]] = {}
        for end in ends:
            for place in end.marks:
                by_mark.setdefault(place, []).append(end.test)
        found: dict[Target, list[list[str]]] = {}
        for place, mark in enumerate(marking.marks_of(run.statements)):
            if not mark.branch:
                found.setdefault(mark.statement.function, []).append(by_mark.get(place, []))
        return found
