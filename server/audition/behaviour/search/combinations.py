"""What one test sets up, put around another test's use of the compared code: its steps, fixtures and settings."""

import ast
import builtins
import copy
import functools
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from audition.behaviour import steps as program
from audition.behaviour.compared import parameters
from audition.behaviour.search import inlining
from audition.behaviour.search.fixtures import asking_for, fixtures_in, is_automatic, making
from audition.behaviour.search.flattening import Flattener
from audition.behaviour.search.hosts import Host
from audition.behaviour.search.mocks import patches_in
from audition.behaviour.search.nearby import Nearby, OtherTest, set_up_of, tree_of
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import END_OF_BLOCK
from audition.model.agreement import Trial
from audition.model.test_id import TestId
from audition.python.changes.mentions import strings_in
from audition.python.names import Import, bindings
from audition.python.nodes import last_name

_MOST_TESTS_READ, _MOST_SET_UPS = 60, 12
_MAX_STEPS = 25
_PRIVATE = re.compile(r"[.'\"]_(?!_)[A-Za-z]")


class _SetUp(NamedTuple):
    """A test's steps up to one of its assertions. Its `with` blocks are left open."""

    test: OtherTest
    steps: Steps
    fixtures: tuple[str, ...]


def combined(nearby: Nearby, host: Host) -> Iterator[Trial]:
    """The most closely related tests come first."""
    by_features: dict[frozenset[str], _SetUp] = {}
    others = (test for test in nearby.tests[:_MOST_TESTS_READ] if test.id != TestId.of(host.trial.home).function)
    for set_up in (set_up for test in others for set_up in _set_ups(test)):
        by_features.setdefault(_features(set_up.steps).union(set_up.fixtures), set_up)
    present = _features(host.steps) | program.free_names(host.steps)
    new = (set_up for features, set_up in by_features.items() if not features <= present)
    return (trial for set_up in islice(new, _MOST_SET_UPS) for trial in _joined(set_up, host, nearby))


@functools.lru_cache(maxsize=1024)
def _set_ups(test: OtherTest) -> list[_SetUp]:
    """Up to its last assertion, and up to its first, since a test may undo what it did in between."""
    decorators = [*(test.owner.decorator_list if test.owner else ()), *test.node.decorator_list]
    marks = [each for each in decorators if re.search(r"\bmark\.|skip", ast.unparse(each).partition("(")[0])]
    blocks = [f"with {ast.unparse(each)}:" for each in decorators if isinstance(each, ast.Call) and each not in marks]
    varied = {word for mark in marks if last_name(mark) == "parametrize" for word in _names_given_by(mark)}
    fixtures = [parameter.arg for parameter in parameters(test.node) if parameter.arg not in {"self", *varied}]
    fixtures += (name for mark in marks if last_name(mark) == "usefixtures" for name in strings_in(mark))
    fixtures += (name for name, node in _fixtures_around(test).items() if is_automatic(node))
    set_up = [statement for statement in set_up_of(test.owner) if "super()" not in ast.unparse(statement)]
    flattener = Flattener(is_free=False, keeps_comparisons=False)
    steps = (*blocks, *flattener.steps(copy.deepcopy([*set_up, *test.node.body])))
    readings = [at for at, step in enumerate(steps) if step in flattener.readings]
    lengths = (readings[-1] + 1, readings[0]) if readings else (len(steps),)
    starts = (_without_uses_of(varied, steps[:length]) for length in lengths)
    usable = (start for start in starts if len(start) <= _MAX_STEPS and not any(map(_is_beyond_a_caller, start)))
    return [_SetUp(test, start, tuple(filter(str.isidentifier, fixtures))) for start in usable]


def _names_given_by(parametrize: ast.expr) -> list[str]:
    first = parametrize.args[:1] if isinstance(parametrize, ast.Call) else []
    return [word for names in first for word in re.findall(r"\w+", ast.unparse(names))]


def _is_beyond_a_caller(step: str) -> bool:
    """Whether it uses a private name, or replaces code. Either would tell a faithful refactoring apart."""
    return bool(_PRIVATE.search(step) or patches_in(step))


@functools.lru_cache(maxsize=1024)
def _features(steps: Steps) -> frozenset[str]:
    """What the steps call and set, apart from the values. Tests with the same features have the same to offer."""
    text = "\n".join(steps)
    return frozenset(re.findall(r"\w+(?=\(|=| = )|\b[A-Z_]{3,}\b", text)) - {*dir(builtins), *_bound_in(steps)}


def _joined(set_up: _SetUp, host: Host, nearby: Nearby) -> Iterator[Trial]:
    """The other test's steps first; on the same objects; and between the host's own set-up and its last step."""
    home, test = TestId.of(host.trial.home), set_up.test
    defined = _fixtures_around(test)
    names = program.free_names(host.steps)
    steps = (*making(set_up.fixtures, defined, names), *set_up.steps)
    asked_for = {name for name in names if asking_for(name) in steps}
    sources = (ast.unparse(node) for name in asked_for if (node := defined.get(name) or nearby.shared_fixture(name)))
    if any(map(_is_beyond_a_caller, (*steps, *sources))):
        return
    # Only a pytest test can ask for a fixture. One in a class may be unittest's, unless its file has fixtures.
    can_ask = home.name and (not home.classes or _is_beside(test, home))
    lacking = {"self"} if not home.classes else set[str]()
    if not (steps := _without_uses_of(lacking if can_ask else {*lacking, "request"}, steps)):
        return
    *before, last = host.steps
    orders = (
        (*steps, *host.steps),
        (*steps, *_on_the_objects_of(steps, before), last),
        (*before, *_on_the_objects_of(before, steps), last),
    )
    in_test = host.trial.in_test or bool(home.name and (set_up.fixtures or home.classes))
    start = _needed_by(steps, test, home)
    yield from (Trial((*start, *order), host.trial.home, in_test) for order in dict.fromkeys(orders))


def _fixtures_around(test: OtherTest) -> dict[str, ast.FunctionDef]:
    return fixtures_in((*tree_of(test.file).body, *(test.owner.body if test.owner else ())))


def _is_beside(test: OtherTest, home: TestId) -> bool:
    return TestId.of(test.id).file == home.file


def _needed_by(steps: Steps, test: OtherTest, home: TestId) -> Steps:
    """The imports, helpers and constants that the steps take from their own file."""
    if _is_beside(test, home):
        return ()
    defined = inlining.with_definitions(steps, inlining.definitions_in(test.file))
    names = {*program.free_names(defined), "*"}
    imports = (node for name, node in bindings(tree_of(test.file)) if name in names and isinstance(node, Import))
    return (*map(ast.unparse, imports), *defined[: len(defined) - len(steps)])


def _on_the_objects_of(earlier: Sequence[str], later: Sequence[str]) -> Iterator[str]:
    """The later steps. Where one makes an object as an earlier step did, it takes that object instead."""
    variables = {made[1]: made[0] for step in earlier if (made := _construction(step))}
    for step in later:
        variable, maker = _construction(step) or ("", "")
        if maker not in variables:
            yield step
        elif (existing := variables.pop(maker)) != variable:
            yield f"{variable} = {existing}"


def _construction(step: str) -> tuple[str, str] | None:
    """The variable that it binds, and what it calls for that."""
    match program.parsed(step):
        case ast.Assign([ast.Name() | ast.Attribute() as variable], ast.Call() as call) if (
            not program.asks_for_a_fixture(step)
        ):
            return ast.unparse(variable), last_name(call)
    return None


def _without_uses_of(missing: set[str], steps: Steps) -> Steps:
    """Without the steps that read one of these names, or anything that such a step binds."""
    missing, dropped = set(missing), []
    for at, step in enumerate(steps):
        read, bound = program.names_in(step)
        if step != END_OF_BLOCK and (read & missing or ("self" in missing and "self." in step)):
            missing |= bound
            dropped.append(at)
    return program.without(steps, dropped)


def _bound_in(steps: Steps) -> set[str]:
    return {name for step in steps for name in program.names_in(step).bound}
