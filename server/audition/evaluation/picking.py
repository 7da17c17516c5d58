"""Make tasks of a repository's tested functions: hide each body, and hold some of its tests out."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from audition.errors import Refusal
from audition.evaluation.staging import staged
from audition.evaluation.task import LeftOut, Stage, Task, share_of, shuffled
from audition.model import digest
from audition.model.checks import Verdict
from audition.model.code import FileEdit, Target
from audition.model.problems import NoTests
from audition.model.run import Origin, Request
from audition.model.samples import Activity
from audition.model.test_id import TestId
from audition.present import problems
from audition.python.paths import is_test_file
from audition.python.text import encode
from audition.service.checkout import Checkout
from audition.service.runs.candidates import candidate_of
from audition.service.workspace import open_workspace
from audition.settings import Settings
from audition.testing.selecting.control import with_stub


@dataclass(frozen=True)
class Picker:
    checkout: Checkout
    settings: Settings
    hold_out: float
    seed: int

    async def pick(
        self, places: Sequence[str | Target], count: int, on_activity: Callable[[Activity], None]
    ) -> tuple[list[Task], list[LeftOut]]:
        """Give the tasks, and the functions that turned out unsuitable. `places` are files, folders and functions."""
        targets = {str(target): target for target in await self._targets(places)}
        if not targets:
            where = ", ".join(map(str, places))
            raise Refusal(f"No test names a function in {where}. Name other files, or a function as path.py::name.")
        tasks: list[Task] = []
        unfit: list[LeftOut] = []
        for name in shuffled(targets, self.seed):
            if len(tasks) == count:
                break
            on_activity(Activity(f"Finding the tests of {name}", len(tasks) / min(count, len(targets))))
            made = await self._task(targets[name])
            if isinstance(made, Task):
                tasks.append(made)
            else:
                unfit.append(LeftOut(name, made))
        return sorted(tasks, key=lambda task: task.id), unfit

    async def _targets(self, places: Sequence[str | Target]) -> list[Target]:
        listed = await self.checkout.repo.fields("ls-files", "--cached", "--others", "--exclude-standard", "--", "*.py")
        # Showing that no test reaches a function takes a run of the whole suite, so try only those that a test names.
        texts = (self.checkout.text(path) or "" for path in listed if is_test_file(path))
        named = {word for text in texts for word in re.findall(r"\w+", text)}
        folders = [place for place in places if isinstance(place, str)]
        sources = (
            path
            for path in listed
            if not is_test_file(path) and any(place == "." or f"{path}/".startswith(f"{place}/") for place in folders)
        )
        found = [target for path in sources for target in self._functions(path, named)]
        return [*found, *(place for place in places if isinstance(place, Target))]

    def _functions(self, path: str, named: set[str]) -> Iterator[Target]:
        with contextlib.suppress(Refusal):  # deleted, or not valid Python
            for function in self.checkout.module(path).functions.values():
                names = {function.node.name, *(owner.name for owner in function.classes[-1:])}
                if names <= named and not function.is_stub and not function.node.name.startswith("__"):
                    yield Target(path, function.name)

    async def _task(self, target: Target) -> Task | str:
        """The task, or why this function cannot be one."""
        (original,) = self.checkout.parsed([target])
        files = {target.path: encode(with_stub(original.module, original.function), like=original.content)}
        checkout = await staged(str(self.checkout.root), Stage(files))
        async with open_workspace(checkout, target.path, self.settings) as workspace:
            checker = await workspace.checker(checkout.parsed([target]), Request())
            try:
                plan = (await checker.prepare()).plan
            except NoTests:
                return "no test can judge it"
            if plan.runs_at_import:
                return "it runs while its tests are imported, so none of them can be held out"
            checked = await checker.check(
                candidate_of(Origin(), [FileEdit(target.path, files[target.path], original.content)], [target])
            )
        outcome = checked.outcome
        broken = tuple(failure.test for failure in outcome.failures)
        tests = [test for test in plan.selection.tests if test not in broken]
        if not tests or not (outcome.verdict is Verdict.PASSED or (broken and outcome.verdict is Verdict.FAILED)):
            return f"its own body does not pass: {problems.reason(outcome)}"
        names = self._names_to_hold_out(target, tests)
        if self.hold_out and not names:
            return "it has too few test functions to hold any out"
        held = tuple(test for test in tests if _function_name(test) in names)
        paths = sorted({target.path, *(TestId.of(test).file for test in tests)})
        return Task(
            str(target),
            target,
            original.function.text,
            Stage(files, (*broken, *dict.fromkeys(TestId.of(test).function for test in held)), tuple(sorted(names))),
            Stage(files, broken) if held else None,
            held,
            str(self.checkout.root),
            {path: digest(self.checkout.text(path) or "") for path in paths},
        )

    def _names_to_hold_out(self, target: Target, tests: Sequence[str]) -> set[str]:
        """Test functions are held out whole: showing one would reveal all its parametrised and inherited cases."""
        names = set(map(_function_name, tests))
        in_docstrings = {_function_name(test) for test in tests if _is_doctest(test, target)}
        if not self.hold_out or names == in_docstrings:
            return set()
        # A prompt may quote docstrings, so their examples are always shown.
        return share_of(names - in_docstrings, self.hold_out, f"{self.seed} {target}") or (
            names - in_docstrings if in_docstrings else set()
        )


def _function_name(test: str) -> str:
    return TestId.of(test).name


def _is_doctest(test: str, target: Target) -> bool:
    name = _function_name(test)
    return not name.isidentifier() or (TestId.of(test).file == target.path and not name.startswith("test"))
