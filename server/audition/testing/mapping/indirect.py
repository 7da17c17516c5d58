"""A test can depend on a function that it never ran, through a cache, a wide fixture or a module's variable.

The test that filled such a store did run the function. So the stores are found among the function's callers in those
tests, and whatever names a store depends on the function too.
"""

import ast
import functools
from collections.abc import Callable, Iterable

from audition.errors import Refusal
from audition.guest.audition_guest.messages import TOP_LEVEL
from audition.model.test_id import TestId
from audition.python.kept_state import Kept, all_names, arguments_kept_by, derived_names, kept_by, with_results_of
from audition.python.locate import Module, read_module
from audition.python.nodes import FunctionNode, last_name
from audition.python.paths import is_test_file
from audition.python.text import decode
from audition.testing.mapping.index import MapIndex
from audition.testing.mapping.test_map import Function

_MODULES_KEPT = 32  # parsed, for the next request
# A function keeps its syntax tree from one version of its file to the next, and so from request to request.
_arguments_kept_by = functools.lru_cache(maxsize=4096)(arguments_kept_by)
_kept_by = functools.lru_cache(maxsize=4096)(kept_by)


class IndirectUse:
    def __init__(self, index: MapIndex, content_of: Callable[[str], bytes | None]) -> None:
        self._index, self._map, self._content_of = index, index.map, content_of
        self._module = functools.cache(self._read)
        self._kept = functools.cache(self._kept_under)

    def tests_depending_on(self, functions: set[int]) -> set[str]:
        tests, done = set[str](), set[int]()
        while functions := functions - done:
            runs = (*(entry.ran for entry in self._map.tests.values()), *self._map.ran_before.values())
            ran = {number for own in runs if not functions.isdisjoint(own) for number in own}
            callers, stores = self._callers(functions & ran, ran)
            stores |= self._stores_given_to(callers, ran)
            tests.update(*map(self._tests_of_older_objects, callers))
            # Nothing names a special method or a callback, so anything that ran may have called it.
            has_unknown_caller = any(self._is_called_unnamed(number, ran) for number in callers)
            helpers = (number for number in ran if not self._map.functions[number].plain_name.startswith("test"))
            others, users = self._users({*callers, *(helpers if has_unknown_caller else ())}, stores)
            tests |= self._index.running(functions) | others
            done, functions = done | functions, users
        return tests

    def tests_with_unseen_parts(self) -> set[str]:
        """The tests that start a process, and the tests that share a set-up with them, which may leave it running."""
        unseen = {test: entry for test, entry in self._map.tests.items() if entry.is_unseen}
        ran = {number for entry in unseen.values() for number in entry.ran}
        tests, users = self._users({number for number in ran if is_test_file(self._map.functions[number].path)}, set())
        return {*unseen, *tests, *self._index.running(users)}

    def tests_sharing_a_fixture_with(self, tests: Iterable[str]) -> set[str]:
        """Only a fixture that outlives a test can carry anything from one to the next."""
        asked = {name for test in tests for name in self._map.tests[test].names.split()}
        # A fixture may have another name than its function.
        in_conftests = (numbers for path, numbers in self._index.by_path.items() if path.endswith("conftest.py"))
        fixtures = self._index.defined_as(asked).union(*in_conftests)
        return self._index.asking_for(asked & {name for number in fixtures for name in self._kept(number).for_good})

    def is_any_set(self, names: set[str]) -> bool:
        """Whether some function that has run keeps something for good under one of these names."""
        return any(not names.isdisjoint(self._kept(number).for_good) for number in self._functions_naming(names, None))

    def _definitions_of(self, function: Function) -> list[FunctionNode]:
        """Several, where the map's name does not tell them apart."""
        module = self._module(function.path) if function.name != TOP_LEVEL else None
        return _by_name_in_the_map(module).get(function.name, []) if module else []

    def _callers(self, functions: set[int], ran: set[int]) -> tuple[set[int], set[str]]:
        """The functions in `ran` that call these by name, however indirectly, and the caches around any of them."""
        callers, caches = set[int](), set[str]()
        while functions := functions - callers:
            callers |= functions
            names = {self._map.functions[number].plain_name for number in functions}
            names = {name for name in names if not (name.startswith("test") or _is_special(name))}
            aliases = dict(self._other_names(names))
            caches |= {name for name, is_cached in aliases.items() if is_cached}
            functions = self._functions_naming([*names, *aliases], ran)
        return callers, caches

    def _stores_given_to(self, callers: set[int], ran: set[int]) -> set[str]:
        """Where other functions keep the results that these hand to them, as in `register(f())`."""
        functions, stores = self._map.functions, set[str]()
        names = {functions[number].plain_name for number in callers}
        named = {name for number in callers for name in functions[number].mentions.split()}
        for keeper in (functions[number] for number in ran if functions[number].plain_name in named):
            if kept := {name for node in self._definitions_of(keeper) for name in _arguments_kept_by(node)}:
                givers = (functions[number] for number in self._functions_naming([keeper.plain_name], callers))
                if any(_hands_on(node, names, keeper) for giver in givers for node in self._definitions_of(giver)):
                    stores |= kept
        return stores

    def _tests_of_older_objects(self, method: int) -> set[str]:
        """The tests that use what this method stores in an object, where that object was made before the test."""
        function, names = self._map.functions[method], self._kept(method).in_an_object
        if not names:
            return set()
        making = self._index.numbers_of(function.path, [f"{function.name.rpartition('.')[0]}.__init__"])
        return self._index.running({method, *self._functions_naming(names, None)}) - self._index.running(making)

    def _is_called_unnamed(self, number: int, ran: set[int]) -> bool:
        function = self._map.functions[number]
        if is_test_file(function.path) or function.name == TOP_LEVEL:
            return False
        return _is_special(function.plain_name) or not self._functions_naming([function.plain_name], ran - {number})

    def _users(self, keepers: set[int], stores: set[str]) -> tuple[set[str], set[int]]:
        """The tests and the functions that use what these functions keep for good, or one of the other `stores`."""
        kept = {number: self._kept(number) for number in keepers}
        stores, nearby = set(stores), set[int]()
        for number, own in kept.items():
            function = self._map.functions[number]
            if function.path in self._index.test_files and function.plain_name not in own.for_good:
                # Test files seldom use each other's variables, and often give theirs the same names.
                nearby |= self._functions_naming(own.for_good, self._index.by_path[function.path])
            else:
                stores |= own.for_good
        stores |= {name for name, _ in self._other_names(stores)}
        set_ups = {number for number, own in kept.items() if own.is_for_neighbours}
        groups = {self._group_of(test, number) for number in set_ups for test in self._index.running({number})}
        neighbours = {test for group in groups for test in self._map.tests if TestId.of(test).lies_in(group)}
        own_caches = {number for number in keepers if self._map.functions[number].plain_name in stores}
        return neighbours | self._index.asking_for(stores), self._functions_naming(stores, None) | own_caches | nearby

    def _group_of(self, test: str, set_up: int) -> str:
        parsed, is_for_module = TestId.of(test), "module" in self._map.functions[set_up].name.lower()
        return parsed.file if is_for_module else "::".join((parsed.file, *parsed.classes))

    def _functions_naming(self, names: Iterable[str], among: set[int] | None) -> set[int]:
        found = self._index.mentioning(set(names), among)
        return {number for number in found if self._map.functions[number].name != TOP_LEVEL}

    def _other_names(self, names: set[str]) -> Iterable[tuple[str, bool]]:
        """What modules bind to something made from one of these, and whether that puts a cache around it."""
        users = (self._map.functions[number] for number in self._index.mentioning(names))
        modules = map(self._module, {user.path for user in users if user.name == TOP_LEVEL})
        derived = (found for module in modules if module for found in _derived_names(module))
        return ((name, is_cached) for name, sources, is_cached in derived if not sources.isdisjoint(names))

    def _kept_under(self, number: int) -> Kept:
        kept = Kept()
        for more in map(_kept_by, self._definitions_of(self._map.functions[number])):
            kept = Kept(kept.for_good | more.for_good, kept.in_an_object | more.in_an_object, more.is_for_neighbours)
        return kept

    def _read(self, path: str) -> Module | None:
        try:
            return read_module(path, decode(self._content_of(path) or b"", path))
        except Refusal:  # it is not Python, as a compiled template is not
            return None


@functools.lru_cache(maxsize=_MODULES_KEPT)
def _by_name_in_the_map(module: Module) -> dict[str, list[FunctionNode]]:
    found: dict[str, list[FunctionNode]] = {}
    for function in module.functions.values():
        for name in {function.syntax.name, function.definition.owner + function.syntax.name}:
            found.setdefault(name, []).append(function.syntax)
    return found


@functools.lru_cache(maxsize=_MODULES_KEPT)
def _derived_names(module: Module) -> list[tuple[str, set[str], bool]]:
    return list(derived_names(module.syntax))


def _hands_on(giver: FunctionNode, names: set[str], keeper: Function) -> bool:
    """Whether it calls the keeper with something made from the result of one of these functions."""
    calls = (node for node in ast.walk(giver) if isinstance(node, ast.Call) and last_name(node) == keeper.plain_name)
    arguments = [argument for call in calls for argument in (*call.args, *call.keywords)]
    return not with_results_of(names, giver).isdisjoint(all_names(*arguments))


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
