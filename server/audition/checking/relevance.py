"""Find the tests whose outcome can depend on the target, by breaking it and seeing which of them notice."""

import difflib
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.checking.report import Finished, Report, Uncollected
from audition.checking.runner import MARKER, Job, Patience, Runner, Version
from audition.checking.surroundings import blames_surroundings, surroundings_advice
from audition.errors import Refusal
from audition.model.checks import Ending, Selection
from audition.model.run import Request

_BROKEN = (Ending.FAILED, Ending.INTERRUPTED)


@dataclass(frozen=True)
class Plan:
    selection: Selection
    job: Job  # runs exactly the relevant tests
    baseline: Report  # the current function's results
    bystanders: tuple[str, ...]  # passed under the control, without touching the target

    def is_excluded(self, test: str) -> bool:
        return any(names(pattern, test) for pattern in self.selection.excluded)


@dataclass(frozen=True)
class Search:
    runner: Runner
    everything: Job
    control: Version
    current: Version
    name: str
    doctest_is_binding: bool  # if not, it counts only where the current function passes it
    request: Request

    async def plan(self) -> Plan:
        probed = await self._run(self.control, replace(self.everything, arguments=("--tb=native",)), control=True)
        self._require_a_start(probed)
        known = tuple(probed.collected or ())
        reached = [test for test, end in probed.finished.items() if end.hit or end.marked]
        # A cached caller or a fixture can carry the control's damage to a test that never calls the target.
        carried = any(event.swallowed for event in probed.imported)
        suspects = [
            test
            for test, end in probed.finished.items()
            if not (end.hit or end.marked) and (end.ending in _BROKEN or (carried and end.ending is Ending.PASSED))
        ]
        files = tuple(path for path, error in probed.errors.items() if error.marked or probed.imported)
        if not (reached or files or probed.hits):
            raise self._nothing_judges(probed, {})
        wanted = [test for test in (*reached, *suspects) if not self._is_excluded(test)]
        job = replace(self.everything, tests=tuple(wanted), files=files, known=known, first=(), budget=None)
        baseline = await self._run(self.current, job)

        aside = self._never_count(probed, baseline) | await self._unrelated(suspects, baseline, job)
        known = tuple(dict.fromkeys((*known, *(baseline.collected or ()))))
        candidates = dict.fromkeys((*reached, *suspects, *(baseline.collected or ())))
        excluded = self._exclusions([*known, *probed.errors], candidates, may_be_unknown=bool(baseline.errors))
        tests = tuple(
            test for test in known if test in candidates and test not in aside and not self._is_excluded(test)
        )
        files = tuple(path for path in files if path not in aside and not self._is_excluded(path))
        if not files and not any(test in probed.finished and probed.finished[test].ending in _BROKEN for test in tests):
            raise self._nothing_judges(probed, aside, reached)
        self._require_sound_set_up(tests, baseline)
        unprobed = len(set(probed.collected or ()) - set(probed.finished))
        return Plan(
            Selection(tests, files, len(known), unprobed, excluded, aside),
            replace(job, tests=tests, files=files, known=known),
            baseline,
            tuple(
                test for test, end in probed.finished.items() if end.ending is Ending.PASSED and test not in candidates
            ),
        )

    async def _run(self, version: Version, job: Job, control: bool = False) -> Report:
        """Run a job to its end, starting again past any test that hangs or kills its process."""
        timeout = self.runner.project.settings.timeout
        patience = Patience(max(timeout, 10) if timeout else 60, renewed=True)
        give_up = time.monotonic() + self.runner.project.settings.probe_seconds
        whole = last = await self.runner.tests(version, job, patience)
        while last.running:
            hit = control and last.hits > sum(end.hit for end in last.finished.values())
            said = "did not finish" if last.exit.limit else "ended its process"
            whole.finished[last.running] = Finished(last.running, Ending.INTERRUPTED, hit=hit, message=said)
            if (left := give_up - time.monotonic()) <= 0 or len(whole.finished) >= len(whole.collected or ()):
                break
            known = job.known or tuple(whole.collected or ())
            rest = replace(job, done=tuple(whole.finished), known=known, budget=job.budget and left)
            last = await self.runner.tests(version, rest, patience)
            whole.finished |= last.finished
            whole.hits += last.hits
        if whole.collected is None:  # a conftest.py or a plugin failed, which takes every test with it
            marked = bool(whole.hits) or MARKER in whole.exit.output
            whole.uncollected[""] = Uncollected("", message=whole.last_words, detail=whole.exit.output, marked=marked)
        return whole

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
                and not self.doctest_is_binding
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
        undecided = [
            test for test in suspects if test in baseline.finished and baseline.finished[test].ending in _BROKEN
        ]
        while undecided:
            alone = await self._run(self.control, replace(job, tests=tuple(undecided), files=()), control=True)
            tied = {test for test, end in alone.finished.items() if end.hit or end.marked}
            if alone.imported or (alone.hits and not tied):
                return {}
            if not tied:
                break
            # Whichever came first may have filled a cache for the rest, so try those again without it.
            undecided = [test for test in undecided if test not in tied]
        return {test: f"it fails without reaching {self.name}: {baseline.finished[test].message}" for test in undecided}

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


def names(pattern: str, test: str) -> bool:
    """Whether a test's id, or the id of its function, class or file, is the pattern, from whichever folder."""
    return any(f"/{pattern}{boundary}" in f"/{test}::" for boundary in ("::", "["))
