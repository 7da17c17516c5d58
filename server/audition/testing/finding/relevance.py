"""Find the tests whose outcome can depend on the target, by breaking it and seeing which of them notice."""

import ast
import asyncio
import difflib
import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.checks import Ending, Selection
from audition.model.run import Request
from audition.testing.finding.control import with_control
from audition.testing.finding.plan import Plan, names
from audition.testing.finding.references import References
from audition.testing.finding.survey import file_of, survey, survey_suite
from audition.testing.running.job import Job, Probe, Version
from audition.testing.running.report import Finished, Report
from audition.testing.running.runner import Runner
from audition.testing.subject import Subject
from audition.testing.surroundings import blames_surroundings, surroundings_advice

_BROKEN = (Ending.FAILED, Ending.INTERRUPTED)
_PROBE_SECONDS = 60
_BRIEF_PROBE_SECONDS = 5  # for files that name nothing near the target; an accept probes those for the full time
_SLOW_SECONDS = 1
_MANY_FILES = 100
_RETRIALS = 3


@dataclass(frozen=True)
class Search:
    runner: Runner
    subject: Subject
    references: References
    request: Request
    thorough: bool

    async def plan(self) -> Plan:
        probed = await self._probe()
        known = tuple(probed.collected or ())
        reached = [test for test, end in probed.finished.items() if end.hit or end.marked]
        swallowed = any(event.swallowed for event in probed.imported)
        suspects = [test for test, end in probed.finished.items() if _is_suspect(end, swallowed)]
        files = tuple(path for path, error in probed.errors.items() if error.marked or probed.imported)
        if not (reached or files or probed.hits):
            raise self._nothing_judges(probed, {})

        wanted = tuple(test for test in (*reached, *suspects) if not self._is_excluded(test))
        job = replace(self.everything, tests=wanted, files=files, known=known)
        if not probed.imported:
            self.runner.warm_up(self._current, job)
        baseline = await survey(self.runner, self._current, job)
        companions, baseline = await self._companions(reached, probed, baseline, job)
        aside = self._never_count(probed, baseline) | await self._unrelated(suspects, baseline, job)
        aside |= await self._coincidences(reached, suspects, probed, baseline, job)

        found = dict.fromkeys(
            (*reached, *suspects, *(test for test in baseline.collected or () if test not in probed.finished))
        )
        known = tuple(dict.fromkeys((*known, *found)))
        excluded = self._exclusions([*known, *probed.errors], found, may_be_unknown=bool(baseline.errors))
        tests = tuple(test for test in known if test in found and test not in aside and not self._is_excluded(test))
        files = tuple(path for path in files if path not in aside and not self._is_excluded(path))
        if not files and not any(probed.ended(test) in _BROKEN for test in tests):
            raise self._nothing_judges(probed, aside, reached)
        self._require_sound_set_up(tests, baseline)
        unprobed = len(set(probed.collected or ()) - set(probed.finished))
        unnoticed = {test for test in (*suspects, *companions) if probed.finished[test].ending not in _BROKEN}
        return Plan(
            Selection(
                tests,
                files,
                len(known),
                unprobed,
                excluded,
                {test: why for test, why in aside.items() if test not in unnoticed},
            ),
            replace(job, tests=(*tests, *companions), files=files, known=known, first=_quickest_first(baseline)),
            baseline,
            tuple(test for test, end in probed.finished.items() if end.ending is Ending.PASSED and test not in found),
            bool(probed.imported or files),
            probed.outside | baseline.outside,
        )

    @property
    def name(self) -> str:
        return self.subject.function.name

    @functools.cached_property
    def everything(self) -> Job:
        function = self.subject.function
        docstring = ast.get_docstring(function.node, clean=False) or ""
        return Job(
            qualified_name=".".join(node.name for node in (*function.classes, function.node)),
            definition=(function.node.name, function.start + 1),
            doctest=(f"{self.subject.target} (doctest)", docstring) if ">>>" in docstring else None,
            examples={f"example::{text}": text for text in map(_expression, self.request.examples)},
        )

    @functools.cached_property
    def _current(self) -> Version:
        return self.subject.version(self.subject.module.text)

    @functools.cached_property
    def _control(self) -> Version:
        # With no swap, so that it always gets a fresh import: what runs during import is part of the question.
        return Version(self.subject.version(with_control(self.subject.module, self.subject.function)).content)

    async def _probe(self) -> Report:
        likely = ("example", *await asyncio.to_thread(self.references.likeliest_tests, self.subject.function))
        seconds = self.runner.project.settings.probe_seconds
        probe = Probe(
            likely, seconds or _PROBE_SECONDS, seconds or (_PROBE_SECONDS if self.thorough else _BRIEF_PROBE_SECONDS)
        )
        lanes = max(1, min(self.runner.scratches.size, self.references.test_files))
        arguments = ["--tb=native"]  # the quickest style that shows every cause
        if self.references.test_files > _MANY_FILES:  # rewriting their assertions takes most of the first import
            arguments.append("--assert=plain")
        job = replace(self.everything, arguments=tuple(arguments))
        probed = await survey_suite(self.runner, self._control, job, probe, lanes)
        self._require_a_start(probed)
        return probed

    async def _companions(
        self, reached: list[str], probed: Report, baseline: Report, job: Job
    ) -> tuple[tuple[str, ...], Report]:
        """Tests that do not count, but must run: a relevant one gets further after the others in its file."""

        def is_stuck(test: str, report: Report) -> bool:
            return (
                test in report.finished
                and report.finished[test].ending is Ending.FAILED
                and not report.finished[test].through_target
            )

        stuck = [test for test in reached if is_stuck(test, baseline)]
        files, wanted = set(map(file_of, stuck)), set(job.tests or ())
        others = [
            test
            for test, end in probed.finished.items()
            if file_of(test) in files and test not in wanted and end.ending is Ending.PASSED
        ]
        if others:
            fuller = await survey(self.runner, self._current, replace(job, tests=(*wanted, *others)))
            if any(test in fuller.finished and not is_stuck(test, fuller) for test in stuck):
                return tuple(others), fuller
        return (), baseline

    def _never_count(self, probed: Report, baseline: Report) -> dict[str, str]:
        aside = {}
        for test, end in baseline.finished.items():
            if end.expected_to_fail or (end.ending is Ending.XFAILED and not end.through_target):
                aside[test] = "it is marked as an expected failure"
            elif end.ending is Ending.SKIPPED and not end.through_target:
                aside[test] = "it skips for the current function too"
            elif (
                self.everything.doctest
                and test == self.everything.doctest[0]
                and not (self.subject.function.is_stub or self.subject.on_trial)
                and end.ending in _BROKEN
            ):
                aside[test] = "the current function fails it too, and the project does not run it"
        for path, error in (probed.errors | baseline.errors).items():
            tied = path in probed.errors and (
                probed.errors[path].marked or (probed.imported and path not in baseline.errors)
            )
            if path and not tied and f"{self.runner.project.target}:" not in error.detail:
                aside[path] = f"it cannot be imported: {error.message}"
        return aside

    async def _unrelated(self, suspects: list[str], baseline: Report, job: Job) -> dict[str, str]:
        """Tests that fail with the control and without it, and never reach the target in a process of their own."""
        undecided = [test for test in suspects if baseline.ended(test) in _BROKEN]
        while undecided:
            alone = await survey(self.runner, self._control, replace(job, tests=tuple(undecided), files=()))
            tied = {test for test, end in alone.finished.items() if end.hit or end.marked}
            if alone.imported or (alone.hits and not tied):
                return {}
            if not tied:
                break
            # Whichever came first may have filled a cache for the rest, so try those again without it.
            undecided = [test for test in undecided if test not in tied]
        return {test: f"it fails without reaching {self.name}: {baseline.finished[test].message}" for test in undecided}

    async def _coincidences(
        self, reached: list[str], suspects: list[str], probed: Report, baseline: Report, job: Job
    ) -> dict[str, str]:
        """Damage that is carried from the control shows every time. A test that failed under it by chance does not."""
        doubted = [test for test in suspects if probed.ended(test) in _BROKEN and baseline.ended(test) is Ending.PASSED]
        cleared: list[str] = []
        for _ in range(_RETRIALS if doubted else 0):
            again = await survey(self.runner, self._control, replace(job, tests=(*reached, *doubted), files=()))
            cleared += [
                t for t in doubted if again.ended(t) is Ending.PASSED and not (again.finished[t].hit or again.imported)
            ]
            if not (doubted := [test for test in doubted if test not in cleared]):
                break
        return dict.fromkeys(cleared, f"it fails now and then, without reaching {self.name}")

    def _is_excluded(self, test: str) -> bool:
        return any(names(pattern, test) for pattern in self.request.excluded)

    def _exclusions(self, known: list[str], relevant: Iterable[str], may_be_unknown: bool) -> tuple[str, ...]:
        found = [test for test in relevant if self._is_excluded(test)]
        for pattern in self.request.excluded:
            if not any(names(pattern, test) for test in found):
                if may_be_unknown:  # its file cannot be imported until a candidate works
                    found.append(pattern)
                elif not (self.request.from_record or any(names(pattern, test) for test in known)):
                    nearest = difflib.get_close_matches(pattern, known, n=1, cutoff=0)[0]
                    raise Refusal(f"There is no test {pattern} to exclude. Did you mean {nearest}?")
        return tuple(found)

    def _require_a_start(self, probed: Report) -> None:
        if probed.collected is None and not probed.errors[""].marked:
            what = "timed out before any test ran" if probed.exit.limit else f"could not start: {probed.last_words}"
            raise Refusal(
                f"pytest {what}. {surroundings_advice(probed.exit.output)}"
                f"Check that `{self.runner.project.interpreter.executable} -m pytest` works in the project."
            )

    def _require_sound_set_up(self, tests: Sequence[str], baseline: Report) -> None:
        for name, example in self.everything.examples.items():
            if name not in tests and not self._is_excluded(name):
                ended = baseline.finished.get(name)
                why = f"fails before it reaches {self.name}: {ended.message}" if ended else f"never calls {self.name}"
                raise Refusal(f"The example `{example}` {why}. Correct it and try again.")
        for end in (baseline.finished[test] for test in tests if test in baseline.finished):
            if blames_surroundings(end):
                raise Refusal(
                    f"The test {end.test} cannot work here, whatever {self.name} does: {end.message}. "
                    f"{surroundings_advice(end.message)}Or leave it out with --exclude-test."
                )

    def _nothing_judges(self, probed: Report, aside: dict[str, str], reached: Sequence[str] = ()) -> Refusal:
        broken = [(path, error.message) for path, error in probed.errors.items()]
        broken += [(test, end.message) for test, end in probed.finished.items() if end.ending in _BROKEN]
        unprobed = len(probed.collected or ()) - len(probed.finished)
        if left_out := [test for test in reached if test in aside or self._is_excluded(test)]:
            why = f"{left_out[0]} reaches it, but {aside.get(left_out[0], 'it was excluded')}"
        elif reached:
            why = f"{reached[0]} calls it, but passes even when it raises an error"
        elif broken:
            why = f"none reaches it, and {broken[0][0]} fails for another reason: {broken[0][1]}"
        elif unprobed > 0:
            why = f"none of the {len(probed.finished)} tried reaches it, and `probe_seconds` left out {unprobed}"
        else:
            why = f"none of the {len(probed.finished)} tests calls it" if probed.finished else "pytest found no tests"
        advice = surroundings_advice(why)
        return NoTests(
            f"No test can judge {self.name}: {why}. {advice}"
            f"Write a test that calls it, or give one with --example '{self.name}(...) == ...'."
        )


class NoTests(Refusal):
    """No test can tell a right version of the target from a wrong one."""


def _is_suspect(end: Finished, swallowed_at_import: bool) -> bool:
    """A cached caller or a fixture can carry the control's damage to a test that never calls the target."""
    if end.hit or end.marked:
        return False
    if end.ending is Ending.SKIPPED:
        return swallowed_at_import or not end.has_skip_mark
    return end.ending in _BROKEN or (swallowed_at_import and end.ending is Ending.PASSED)


def _quickest_first(baseline: Report) -> tuple[str, ...]:
    """For slow tests: the files that fail now, then the rest by their time, so that the count says something early."""
    if baseline.test_seconds < _SLOW_SECONDS:
        return ()
    seconds: dict[str, float] = defaultdict(float)
    for test, end in baseline.finished.items():
        seconds[file_of(test)] += end.seconds
    failing = {file_of(test) for test, end in baseline.finished.items() if end.ending in _BROKEN}
    return tuple(sorted(seconds, key=lambda file: (file not in failing, seconds[file])))


def _expression(example: str) -> str:
    try:
        ast.parse(example.strip(), mode="eval")
    except (SyntaxError, ValueError):
        raise Refusal(f"The example `{example}` is not a Python expression. Write it like `f(1) == 2`.") from None
    return example.strip()
