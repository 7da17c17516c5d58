"""What one test sets up, put around another test's use of the compared code: its steps, fixtures and settings."""

import ast
import builtins
import copy
import functools
import re
from collections.abc import Iterator, Sequence
from posixpath import dirname
from typing import NamedTuple

from audition.behaviour import steps as program
from audition.behaviour.compared import parameters
from audition.behaviour.search import inlining
from audition.behaviour.search.fixtures import fixtures_in, is_automatic, making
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
_BUILT_IN = frozenset(dir(builtins))
_PRIVATE = re.compile(r"[.'\"]_(?!_)[A-Za-z]")


class _SetUp(NamedTuple):
    """A test's steps up to one of its assertions. Its `with` blocks are left open."""

    test: OtherTest
    steps: Steps
    fixtures: tuple[str, ...]


def combined(nearby: Nearby, host: Host) -> Iterator[Trial]:
    """The most closely related tests come first. Of those that have the same to offer, only the first is taken."""
    home = TestId.of(host.trial.home)
    present, by_features = _features(host.steps), dict[frozenset[str], Steps]()
    others = (test for test in nearby.tests[:_MOST_TESTS_READ] if test.id != home.function)
    for set_up in (set_up for test in others for set_up in _set_ups(test)):
        steps = _moved(set_up, host, nearby)
        if not _features(steps) <= present:
            by_features.setdefault(_features(steps), steps)
        if len(by_features) == _MOST_SET_UPS:
            break
    return (trial for steps in by_features.values() for trial in _joined(steps, host))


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
    """What the steps call and set, which blocks they open and which fixtures they ask for."""
    steps = tuple(step for step in steps if not program.is_import(step))
    names = frozenset(re.findall(r"\w+(?=\(|=| = )|\b[A-Z_]{3,}\b", "\n".join(steps))) - {*_BUILT_IN, *_bound_in(steps)}
    return names.union(_asking(steps), filter(program.opens_block, steps))


def _moved(set_up: _SetUp, host: Host, nearby: Nearby) -> Steps:
    """Those of its steps that can run where the host does, after the imports and fixtures that they need there."""
    home, test = TestId.of(host.trial.home), set_up.test
    defined, hosts_names = _fixtures_around(test), program.free_names(host.steps) | _bound_in(_asking(host.steps))
    steps = (*making(set_up.fixtures, defined, set(hosts_names)), *set_up.steps)
    asked_for = (defined.get(name) or nearby.shared_fixture(name) for name in _bound_in(_asking(steps)))
    if any(map(_is_beyond_a_caller, (*steps, *(ast.unparse(node) for node in asked_for if node)))):
        return ()
    imports = {}
    if TestId.of(test.id).file != home.file:
        steps = inlining.with_definitions(steps, inlining.definitions_in(test.file))
        imports = {name: node for name, node in _names_in(test.file).items() if _can_move(node, test, home)}
    needed = program.free_names(steps) - {*_BUILT_IN, *hosts_names, *imports}
    steps = _without_uses_of({name for name in needed if not _is_at_hand(name, test, home)}, steps)
    used = {*program.free_names(steps), "*"}
    return (*(ast.unparse(node) for name, node in imports.items() if name in used), *steps)


def _is_at_hand(name: str, test: OtherTest, home: TestId) -> bool:
    """Whether a name of that test means the same in the host's."""
    its_id, in_its_file = TestId.of(test.id), _names_in(test.file)
    is_beside = its_id.file == home.file
    if name == "request":  # only pytest has that. A test in a class may be unittest's, unless its file has fixtures
        return bool(home.name) and (is_beside or not home.classes)
    if name.partition(".")[0] == "self":  # what its class does not define is inherited, most likely by both
        return bool(home.classes) and (
            (is_beside and its_id.classes == home.classes) or name not in _members_of(test.owner)
        )
    if name in in_its_file:
        return is_beside and name not in _fixtures_around(test)
    return "*" in in_its_file and name not in (parameter.arg for parameter in parameters(test.node))


def _joined(moved: Steps, host: Host) -> Iterator[Trial]:
    """The other test's steps first; on the same objects; and between the host's own set-up and its last step."""
    *before, last = host.steps
    orders = (
        (*moved, *host.steps),
        (*moved, *_on_the_objects_of(moved, before), last),
        (*before, *_on_the_objects_of(before, moved), last),
    )
    in_test = host.trial.in_test or not program.free_names(moved).isdisjoint(("request", "self"))
    return (Trial(order, host.trial.home, in_test) for order in dict.fromkeys(orders))


def _asking(steps: Steps) -> Steps:
    return tuple(filter(program.asks_for_a_fixture, steps))


@functools.lru_cache(maxsize=32)
def _names_in(file: str) -> dict[str, ast.stmt]:
    return dict(bindings(tree_of(file)))


def _can_move(statement: ast.stmt, test: OtherTest, home: TestId) -> bool:
    """Whether it is an import that means the same in the host's file."""
    is_relative = isinstance(statement, ast.ImportFrom) and statement.level > 0
    return isinstance(statement, Import) and (not is_relative or dirname(TestId.of(test.id).file) == dirname(home.file))


@functools.lru_cache(maxsize=64)
def _members_of(owner: ast.ClassDef | None) -> set[str]:
    if owner is None:
        return set()
    stored = (
        node.attr for node in ast.walk(owner) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    )
    return {f"self.{name}" for name in (*dict(bindings(owner)), *stored)}


def _fixtures_around(test: OtherTest) -> dict[str, ast.FunctionDef]:
    return fixtures_in((*tree_of(test.file).body, *(test.owner.body if test.owner else ())))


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
            return ast.unparse(variable), ast.unparse(call.func)
    return None


def _without_uses_of(missing: set[str], steps: Steps) -> Steps:
    """Without the steps that read one of these names, or anything that such a step binds."""
    missing, dropped = set(missing), []
    for at, step in enumerate(steps):
        read, bound = program.names_in(step)
        if step != END_OF_BLOCK and read & missing:
            missing |= bound
            dropped.append(at)
        else:
            missing -= bound
    return program.without(steps, dropped)


def _bound_in(steps: Steps) -> set[str]:
    return {name for step in steps for name in program.names_in(step).bound}
