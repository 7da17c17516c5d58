"""From where a change is to be watched, beyond the functions that it edits: who uses it, by the map of the tests."""

import asyncio
import dataclasses
import functools
import posixpath
from collections.abc import Collection, Iterable, Iterator

from audition.behaviour.search.spreading import spread, tests_to_vary
from audition.guest.audition_guest.messages import ANYONE, TOP_LEVEL
from audition.model.checks import Ending
from audition.model.code import Target
from audition.model.review import Behaviour
from audition.python.changes.bindings import rebound
from audition.python.changes.mentions import attributes, mentioned
from audition.python.changes.touched import touched_through
from audition.python.definitions import Definition
from audition.python.locate import Module, module_if_python
from audition.python.paths import is_prose, is_test_file
from audition.service.checking.configuration import changes_dependencies
from audition.service.checking.rivals import OTHER_INTERFACE
from audition.service.checking.tested import Callers, Tested
from audition.testing.mapping.index import MapIndex
from audition.testing.mapping.storing import LostText, MapStore
from audition.testing.mapping.test_map import TestMap, traces_in

_MAX_WATCHED = 30  # functions, each of whose files is read and rewritten
_MAX_SECONDS = 10  # that the tests took unwatched
_MAX_IMPORTERS = 50  # modules that are read, to find what they make of a changed name


async def with_callers(tested: Tested, maps: MapStore) -> Tested:
    """For a reviewed change, whose tests have just renewed the map."""
    return dataclasses.replace(tested, callers=await asyncio.to_thread(_Uses(tested, maps).callers))


class _Uses:
    def __init__(self, tested: Tested, maps: MapStore) -> None:
        assert tested.review
        self._tested, self._maps, self._change = tested, maps, tested.change
        self._compared = [function.target for function in tested.review.compared]
        self._new = [function.target for function in tested.review.functions if function.behaviour is Behaviour.NEW]
        self._rebound = {file.path: found for file in self._change.files if (found := rebound(file))}
        self._data = list(self._changed_data())

    @functools.cached_property
    def _index(self) -> MapIndex:
        return MapIndex(self._maps.load() or TestMap())

    def callers(self) -> Callers:
        replacing = dict(self._in_place_of_other_code())
        of_private = {target: found for target in self._compared if (found := self._only_callers_of(target))}
        if not (self._rebound or self._data or replacing):
            return Callers(of_private=of_private)
        names = {name for found in self._rebound.values() for name in found.names}
        direct = self._using(names) | self._reading_data()
        derived = self._using(self._made_from(names))
        # The nearest come first, since there may not be time for all.
        tests = self._within_the_time(
            [test for older in replacing.values() for test in older],
            self._tests_that_opened_data(),
            self._index.running(direct),
            self._index.running(derived),
            self._tests_of_whole_modules(),
        )
        ran = {number for test in tests if test in self._index.map.tests for number in self._index.map.tests[test].ran}
        gone = [target for target in self._change.candidate.impact.removed if target.name.partition(".")[0] in names]
        watched = [
            *replacing,
            *gone,
            *self._public_functions([*sorted(direct & ran), *sorted((derived - direct) & ran)]),
        ]
        watched = list(dict.fromkeys(watched))[:_MAX_WATCHED]
        contents = {target.path: content for target in watched if (content := self._content(target.path))}
        return Callers(tests, watched, contents, list(replacing), bool(self._rebound or self._data), of_private)

    def _changed_data(self) -> Iterator[str]:
        change, loaded = self._change, self._tested.run.report.loaded
        for edit in change.candidate.edits:
            is_settings = posixpath.basename(edit.path) == "pyproject.toml" or changes_dependencies(edit)
            is_code = edit in change.source_edits or edit in change.test_edits
            is_read = edit.path in loaded or (edit.after is None and not is_prose(edit.path))
            if is_read and not (is_settings or is_code or self._is_a_tests_input(edit.path)):
                yield edit.path

    def _is_a_tests_input(self, path: str) -> bool:
        """Whether only the tests name or read the file, as with a changelog or a sample."""
        index = self._index
        naming = index.mentioning([_stem(path)])
        if not all(map(self._is_test_code, naming)):
            return False
        readers = index.map.readers.get(path, frozenset())
        if is_prose(path) and ANYONE in readers:
            return True
        return bool(naming) or (bool(readers) and ANYONE not in readers and all(map(self._is_test_code, readers)))

    def _is_test_code(self, number: int) -> bool:
        path = self._index.map.functions[number].path
        return path in self._index.test_files or is_test_file(path)

    def _in_place_of_other_code(self) -> Iterator[tuple[Target, list[str]]]:
        """The new functions that tests get to though no changed code leads there, as with an override."""
        reaching = self._tested.reaching
        through_changes = {test for target in self._compared for test in reaching.get(target, ())}
        for target in self._new:
            tests = [test for test in reaching.get(target, ()) if self._works_without(target, test)]
            if self._change.leads_to(target):
                tests = [test for test in tests if test not in through_changes]
            if tests:
                yield target, tests

    def _works_without(self, new: Target, test: str) -> bool:
        """Whether the base has something in that function's place, for this test to run."""
        if test not in self._tested.new_tests:
            return True
        on_base = self._tested.on_base.finished.get(test) if self._tested.on_base else None
        is_in_an_old_class = "." in new.name and new.name.partition(".")[0] in self._change.names_before
        return is_in_an_old_class and on_base is not None and not OTHER_INTERFACE.match(on_base.message)

    def _only_callers_of(self, target: Target) -> list[Target]:
        """For a private function, the nearest public ones that call it, and those in between.

        Empty unless their calls can stand for its own: nothing else uses it, its tests run them all, and they keep
        nothing in private state, where a difference would lie out of sight.
        """
        if not target.is_private:
            return []
        index, module = self._index, self._change.after[target.path]
        tests = (index.map.tests.get(test) for test in self._tested.reaching.get(target, ()))
        ran = {number for entry in tests if entry for number in entry.ran}
        chain = [target]
        for private in (function for function in chain if function.is_private):  # the list grows as the loop runs
            name = private.plain_name
            users = [part for part in module.walk() if name in part.text and _names(part, name)]
            is_used_elsewhere = bool(index.mentioning([name]) - index.by_path.get(target.path, set()))
            if is_used_elsewhere or not users or not all(user.function for user in users):
                return []
            for user in users:
                keeps_state = any(stored.startswith("_") for stored in user.stored_attributes)
                if keeps_state or ran.isdisjoint(index.numbers_of(target.path, [user.name])):
                    return []
                if Target(target.path, user.name) not in chain:
                    chain.append(Target(target.path, user.name))
        return chain[1:]

    def _using(self, names: Collection[str]) -> set[int]:
        """The functions that name one of these, or belong to it. Those that are compared anyway add nothing."""
        index = self._index
        naming = index.mentioning(names) - index.numbers_of_all(self._compared)
        return {number for number in naming | index.defined_as(names) if index.map.functions[number].name != TOP_LEVEL}

    def _made_from(self, names: Collection[str]) -> set[str]:
        """What modules bind to something made from these, such as a subclass, an instance or an alias."""
        users = (self._index.map.functions[number] for number in sorted(self._index.mentioning(names)))
        paths = [user.path for user in users if user.name == TOP_LEVEL][:_MAX_IMPORTERS]
        modules = filter(None, map(self._module, paths))
        return {name for module in modules for name in touched_through(module, names).names}.difference(names)

    def _reading_data(self) -> set[int]:
        """A library may keep what it read, so the functions that name such a file count as well."""
        index = self._index
        readers = {number for path in self._data for number in index.map.readers.get(path, ())} - {ANYONE}
        return readers | index.mentioning(list(map(_stem, self._data)))

    def _tests_that_opened_data(self) -> list[str]:
        traces = (trace for log in self._tested.run.report.traces for trace in traces_in(log)) if self._data else ()
        return [trace.test for trace in traces if any(path in self._data for _, path in trace.reads)]

    def _tests_of_whole_modules(self) -> set[str]:
        """For what no name leads to, such as a route, a setting that a library reads, or data that an import loads."""
        index, tests = self._index, set[str]()
        readers = {number for path in self._data for number in index.map.readers.get(path, ())}
        paths = {index.map.functions[number].path for number in readers & index.map.on_import}
        paths |= {path for path, found in self._rebound.items() if found.acts_on_import or self._is_unused(found.names)}
        for path in paths & index.by_path.keys():
            functions = index.by_path[path] - index.numbers_of(path, [TOP_LEVEL])
            tests |= index.running(functions) or index.map.tests.keys()
        return tests | (index.map.tests.keys() if ANYONE in readers else set())

    def _is_unused(self, names: Collection[str]) -> bool:
        """Whether the project itself has no use for one of them, so that it may be there for a library to read."""
        return not all(name in self._change.names_used or self._using([name]) for name in names)

    def _within_the_time(self, *groups: Collection[str]) -> list[str]:
        known, report = self._index.map.tests, self._tested.run.report
        passing = [test for test in self._tested.run.tests if report.ended(test) is Ending.PASSED]
        chosen, seconds = dict[str, None](), 0.0
        for group in map(set, groups):
            for test in tests_to_vary((), [test for test in passing if test in group and test not in chosen]):
                if seconds < _MAX_SECONDS:
                    chosen[test] = None
                    seconds += known[test].seconds if test in known else 0
        return list(chosen)

    def _public_functions(self, numbers: Iterable[int]) -> Iterator[Target]:
        """What a private function gives is no caller's concern."""
        in_source = (self._index.map.functions[number] for number in numbers if not self._is_test_code(number))
        public = [function for function in in_source if not Target(function.path, function.name).is_private]
        for function in spread(public, _MAX_WATCHED):
            module = self._module(function.path)
            for name, found in module.functions.items() if module else ():
                if function.name in (found.syntax.name, found.definition.owner + found.syntax.name):
                    yield Target(function.path, name)

    def _module(self, path: str) -> Module | None:
        return self._change.after.get(path) or module_if_python(path, self._content(path))

    def _content(self, path: str) -> bytes | None:
        try:
            return self._maps.content(self._index.map.files[path]) if path in self._index.map.files else None
        except LostText:  # its functions then go unwatched, and the tests' steps still show what they give
            return None


def _stem(path: str) -> str:
    return posixpath.basename(path).lstrip(".").partition(".")[0]


def _names(part: Definition, name: str) -> bool:
    return name in mentioned(*part.own_syntax) | attributes(*part.own_syntax)
