"""What the checks were, and how they ended."""

from enum import StrEnum
from itertools import pairwise
from typing import Literal

from audition.model import Value
from audition.model.code import Target
from audition.model.problems import Problem, line_with_obstacle


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    FLAKY = "flaky"  # the same bytes both passed and failed
    INVALID = "invalid"  # the reply held no usable function
    ERROR = "error"  # the model or the machine failed


class Ending(StrEnum):
    """How one test ended."""

    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    XFAILED = "xfailed"
    INTERRUPTED = "interrupted"  # its process hung or died
    MISSING = "missing"  # it was expected, and never ran


class CaseResult(Value, frozen=True):
    test: str
    ending: Ending
    message: str = ""  # one line
    detail: str = ""  # traceback and captured output

    @property
    def obstacle(self) -> str | None:
        """The line which shows that the machine or the sandbox stopped it, if there is one."""
        return line_with_obstacle(f"{self.message}\n{self.detail}")


class Outcome(Value, frozen=True):
    """The result of checking one exact text."""

    verdict: Verdict
    problem: Problem | None = None  # the first thing that rejected it
    results: tuple[CaseResult, ...] = ()
    output: str = ""  # what explains a rejection that no single test does
    untested: tuple[str, ...] = ()  # the changed functions' statements that no test ran
    unreached: tuple[Target, ...] = ()  # the changed functions that no test ran at all
    seconds: float = 0

    @property
    def check(self) -> str | None:
        """What rejected it: a test, a command, or a stage such as "reply"."""
        return self.problem.subject if self.problem else None

    @property
    def passed(self) -> int:
        return len(self.results) - len(self.failures)

    @property
    def total(self) -> int:
        return len(self.results)

    @property
    def failures(self) -> tuple[CaseResult, ...]:
        return tuple(result for result in self.results if result.ending is not Ending.PASSED)


class Selection(Value, frozen=True):
    """The relevant tests, and an account of all the others."""

    tests: tuple[str, ...]
    files: tuple[str, ...] = ()  # these reach the target while being imported, so every test in them counts
    collected: int = 0
    unprobed: int = 0  # the time budget ended before these were tried
    excluded: tuple[str, ...] = ()
    set_aside: dict[str, Problem] = {}  # by test, why it does not count


class SuiteRun(Value, frozen=True):
    """What became of the tests beyond the relevant ones, when the project's whole suite was run for an accept."""

    ran: int = 0
    not_run: int = 0  # `confirm_seconds` ended first
    already_failing: tuple[str, ...] = ()  # on the parent commit too, without reaching the change
    flaky: tuple[str, ...] = ()  # failed once, and not when the suite was run again
    excluded: tuple[str, ...] = ()
    skipped: int = 0  # of those that ran. They skip on the parent too


class Environment(Value, frozen=True):
    """Where the checks ran. It holds no absolute path, since it goes into records."""

    python: str
    platform: str
    packages: dict[str, str]
    sandbox: str
    network: bool
    folder: str  # where the tests ran, relative to the repository
    command: tuple[str, ...]
    checks: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()  # the names that the `env` setting gave values to

    @property
    def runner(self) -> Literal["pytest", "unittest", "Django"]:
        if ("-m", "pytest") in pairwise(self.command):
            return "pytest"
        return "Django" if "django" in self.packages and "unittest" not in self.command else "unittest"
