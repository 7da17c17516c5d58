"""The first trials: the tests' own code, the calls that they make, and the docstrings' examples."""

import ast
import builtins
import contextlib
import dataclasses
import doctest
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence, Set

from audition.behaviour import steps as program
from audition.behaviour.compared import Compared, decorators, parameters
from audition.behaviour.frames import Frame, frame_for
from audition.behaviour.search import inlining
from audition.behaviour.search.calling import steps_calling
from audition.behaviour.search.flattening import Flattener, feeding
from audition.behaviour.search.new_models import with_room_for_models
from audition.behaviour.search.spreading import spread
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import Outcome, Ready, TestCode, WrittenCall
from audition.model.agreement import Trial
from audition.model.test_id import TestId
from audition.python.calls import calls_in
from audition.python.locate import Function
from audition.python.names import own_nodes
from audition.python.nodes import FunctionNode, last_name, statements
from audition.python.text import parse, parse_statement

_MAX_CALLS = 150
_MAX_FILES = 3
_HOMES_TRIED = 2  # tests, in whose place given code may run
_MAX_SLICES = 24  # of one test
_MAX_IN_PASSING = 2  # calls inside one step
_BUILT_IN = {name for holder in (builtins, str, list) for name in dir(holder)}
_COMPARISONS = {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__contains__"}
# Looking at an object must leave it as it was.
_CHANGES = re.compile(
    r"pop|next|read|get$|close|clear|delete|remove|save|commit|flush|reset|run|start|stop|send|sort$|reverse$|acquire|release|wait|join|bump|incr"
)


class Seeds:
    def __init__(self, compared: Compared, ready: Ready, may_invent: bool) -> None:
        self._compared, self.ready = compared, ready
        names = {function.syntax.name for function in compared.shared.values()}
        self._flattener = Flattener(may_invent, bool(names & _COMPARISONS))
        self._tests = {test: node for test, code in ready["tests"].items() if (node := _function_in(code))}
        self.of_tests = [self._of_test(test, self._flattener) for test in self._tests]
        self.of_docstrings = list(self._of_docstrings()) if may_invent else []
        self.test_files = dict(itertools.islice(ready["test_files"].items(), _MAX_FILES))
        self.readers = sorted(set(self._readers(with_methods=may_invent)))

    def of_tests_with_comparisons(self) -> list[Trial]:
        """For code that the tests reach only by comparing two values, such as a helper of `__eq__`."""
        flattener = dataclasses.replace(self._flattener, keeps_comparisons=True)
        return [self._of_test(test, flattener) for test in self._tests]

    def of_calls(self, calls: Sequence[WrittenCall]) -> list[Trial]:
        """Each call that the guest could write as code."""
        found = []
        for call in spread([call for call in calls if call["function"] in self._compared.shared], _MAX_CALLS):
            with contextlib.suppress(SyntaxError):  # its names differ from the first version's, or cannot be written
                steps = steps_calling(self._compared.shared[call["function"]], call["arguments"])
                found.append(Trial((*call["imports"], *steps), call["function"].partition("::")[0]))
        return found

    def of_code(self, code: str, import_of: Callable[[str], str | None] = lambda name: None) -> list[Trial]:
        """The ways to run code that a person or a model gives, the likeliest first. Raises SyntaxError.

        Such code often leaves its imports out. `import_of` supplies one for a name that the compared modules lack.
        """
        statements: Sequence[ast.stmt] = parse(code).body
        if self.ready["database_library"] == "django":
            statements = with_room_for_models(statements)
        steps = self._flattener.steps(statements)
        unknown = program.free_names(steps) - vars(builtins).keys()
        homes = sorted(self.ready["imports"], key=lambda path: -len(unknown & self.ready["imports"][path].keys()))
        home = next(iter(homes), "")
        imports = self.ready["imports"].get(home, {})
        lacking = unknown - imports.keys()
        fixtures = {name for test in self._tests for name in self._fixtures_of(test)}
        steps = (*filter(None, map(import_of, sorted(lacking - fixtures))), *steps)

        def in_place_of(test: str) -> Trial:
            needed = sorted(imports[name] for name in unknown - self._fixtures_of(test) if name in imports)
            return Trial((*needed, *steps), test, in_test=True)

        tests = self._tests_most_like(code, lacking)
        outside, inside = [Trial(steps, home)], list(map(in_place_of, tests))
        # A name that the module lacks may be a fixture, such as `client`. And only a test takes its rows out again.
        is_given_some = any(lacking & self._fixtures_of(test) for test in tests)
        return inside + outside if is_given_some or self.ready["database_library"] else outside + inside

    def _fixtures_of(self, test: str) -> set[str]:
        return {parameter.arg for parameter in parameters(self._tests[test])}

    def _tests_most_like(self, code: str, lacking: Set[str]) -> list[str]:
        """No two are of one class, or take the same fixtures in one file."""
        words = set(re.findall(r"\w+", code))

        def likeness(test: str) -> tuple[int, int]:
            its_words = re.findall(r"\w+", self.ready["tests"][test]["source"])
            return len(lacking & self._fixtures_of(test)), len(words.intersection(its_words))

        unlike: dict[object, str] = {}
        for test in map(TestId.of, sorted(self._tests, key=likeness, reverse=True)):
            unlike.setdefault((test.file, test.classes, *self._fixtures_of(test.text)), test.text)
        return list(unlike.values())[:_HOMES_TRIED]

    def parts_of(self, trial: Trial, reaching: Sequence[int]) -> list[Trial]:
        """For each step that reaches the compared code, a trial of that step and of those that feed it."""
        test = self._tests.get(trial.home)
        given = frozenset(parameter.arg for parameter in parameters(test)) if test else frozenset[str]()
        given |= self._shared_objects.get(TestId.of(trial.home).file, frozenset()) if test else frozenset()
        slices = [
            feeding(trial.steps, place, self._flattener.readings, given) for place in spread(reaching, _MAX_SLICES)
        ]
        slices += [(*steps[:-1], call) for steps in filter(None, slices) for call in self._calls_in_passing(steps[-1])]
        return [Trial(steps, trial.home, trial.in_test) for steps in dict.fromkeys(slices)]

    def _calls_in_passing(self, step: str) -> list[str]:
        """The calls of whose result the step shows only something, as `sorted(query().split())` hides an order.

        Those of the compared functions are left out, since they are watched in the tests.
        """
        watched = {function.syntax.name for function in self._compared.shared.values()}
        statement = program.parsed(step)
        inner = (node for node in own_nodes(statement) if node is not getattr(statement, "value", None))
        calls = [call for call in inner if isinstance(call, ast.Call) and last_name(call) not in watched]
        of_the_project = (call for call in reversed(calls) if last_name(call) not in _BUILT_IN)
        return [ast.unparse(call) for call in itertools.islice(of_the_project, _MAX_IN_PASSING)]

    def inlined(self, trial: Trial, outcome: Outcome) -> Trial:
        """The trial with the data and helpers that its test takes from elsewhere. It may then need no fixture."""
        if (test := self._tests.get(trial.home)) is None:
            return trial
        fixtures = {parameter.arg for parameter in parameters(test)}
        steps = inlining.with_data(trial.steps, outcome, fixtures)
        is_freed = bool(fixtures & program.free_names(trial.steps)) > bool(fixtures & program.free_names(steps))
        steps = inlining.with_definitions(steps, self._definitions.get(TestId.of(trial.home).file, {}))
        return Trial(steps, trial.home, trial.in_test and not (is_freed and isinstance(test, ast.FunctionDef)))

    @functools.cached_property
    def _definitions(self) -> dict[str, dict[str, str]]:
        return {path: inlining.definitions_in(text) for path, text in self.test_files.items()}

    @functools.cached_property
    def _shared_objects(self) -> dict[str, frozenset[str]]:
        return {path: inlining.shared_objects_in(text) for path, text in self.ready["test_files"].items()}

    def frame_for(self, trial: Trial, steps: Steps) -> Frame:
        return frame_for(trial, steps, self.ready, self._tests.get(trial.home))

    def _of_test(self, test: str, flattener: Flattener) -> Trial:
        node, code = self._tests[test], self.ready["tests"][test]
        given = (f"{name} = {text}" for name, text in code["parameters"].items() if text)
        steps = (*dict.fromkeys(code["imports"]), *given, *flattener.steps(list(inlining.with_loads_named(node))))
        fixtures = program.free_names(steps) & {parameter.arg for parameter in parameters(node)}
        return Trial(steps, test, bool(fixtures) or isinstance(node, ast.AsyncFunctionDef) or not flattener.is_free)

    def _of_docstrings(self) -> Iterator[Trial]:
        for target, home, function in self._compared.located(0):
            if str(target) not in self._compared.shared:
                continue
            path, module, own = target.path, home.syntax, ast.get_docstring(function.syntax) or ""
            around = [*(ast.get_docstring(owner) or "" for owner in function.classes), ast.get_docstring(module) or ""]
            examples = ["".join(_examples_in(text)) for text in (own, *around)]
            for code in (*examples, *(() if function.classes else calls_in(own, function.syntax.name))):
                with contextlib.suppress(SyntaxError):
                    yield from (Trial(steps, path) for steps in [self._flattener.steps(parse(code).body)] if steps)

    def _readers(self, with_methods: bool) -> Iterator[str]:
        """How the tests' assertions look at objects, and the compared classes' own methods that only look."""
        owners = {function.classes for function in self._compared.shared.values()}
        for module in self._compared.modules[0].values() if with_methods else ():
            members = (function for function in module.functions.values() if function.classes in owners)
            names = (function.syntax.name for function in members if _only_looks(function))
            yield from (f"{name}()" for name in names if not _CHANGES.match(name))
        for node in (node for step in self._flattener.readings for node in ast.walk(program.parsed(step))):
            match node:
                case ast.Call(ast.Attribute(attr=name), [], []) if (
                    with_methods and name[0] != "_" and not _CHANGES.match(name)
                ):
                    yield f"{name}()"
                case ast.Attribute(attr=name) if name[0] != "_":
                    yield name


def _function_in(code: TestCode) -> FunctionNode | None:
    with contextlib.suppress(SyntaxError):  # it is a lambda, or is written for a newer Python than Audition's
        if isinstance(node := parse_statement(code["source"]), FunctionNode):
            return node
    return None


def _only_looks(function: Function) -> bool:
    """Whether it is a public method with no arguments, which returns something and plainly changes nothing."""
    parts = [part for statement in statements(function.syntax) for part in ast.walk(statement)]
    stores = (
        part for part in parts if isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load)
    )
    acts = any(stores) or any(isinstance(part, ast.Expr) and isinstance(part.value, ast.Call) for part in parts)
    is_plain = (
        len(parameters(function.syntax)) == 1
        and isinstance(function.syntax, ast.FunctionDef)
        and not decorators(function)
    )
    returns = any(isinstance(part, ast.Return | ast.Yield) and part.value for part in parts)
    return bool(function.classes) and function.syntax.name[0] != "_" and is_plain and returns and not acts


def _examples_in(docstring: str) -> list[str]:
    try:
        return [example.source for example in doctest.DocTestParser().get_examples(docstring)]
    except ValueError:  # it only looks like a doctest
        return []
