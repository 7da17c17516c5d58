"""All that Audition and the guest say to each other. Both ends import these types, and JSON carries them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypedDict, Union

MARKER = "audition-control-7f3e"  # in the error that a control body raises
TOP_LEVEL = "<module>"  # in a trace, the name of all code outside functions
OUR_HASH_SEED = "AUDITION_HASH_SEED"  # a variable that says that Audition set PYTHONHASHSEED, and not the user
# What Audition asks of a process that has collected its tests.
FORK, FORK_A_WORKER, RUN_HERE = b"f", b"w", b"h"
# What it asks of a worker.
ANSWER, END = b".", b"x"
ANYONE = -1  # in a trace, the reader of a file that is no function of the project's


class Place(TypedDict):
    """What every Python process under the tests needs as it starts. A plain dict, since that must be quick."""

    checkout: str
    scratch: str
    changed: list[str]  # the source files that differ from one candidate to the next, relative to scratch
    installed_copy: str | None
    watch: bool  # note which statements run, which files are read and which services are used
    trace: bool  # log the functions that run
    runner: str  # the guest's package that runs the tests


@dataclass(frozen=True)
class Probe:
    """How a control run shares out the suite, and when it stops."""

    likely: tuple[str, ...]  # files to begin with
    seconds: float  # after this, no further test starts
    brief_seconds: float  # the same for the other files, in a suite that looks set to take over half of `seconds`
    claims: str = ""  # a folder where each process claims files
    lane: str = "0"


@dataclass(frozen=True)
class Budget:
    """How the whole suite is run for an accept: some tests always, and the rest while their time lasts."""

    seconds: float
    required: tuple[str, ...] = ()
    required_files: tuple[str, ...] = ()
    near_files: tuple[str, ...] | None = None  # if given, these and the required tests go before the rest


@dataclass(frozen=True)
class Doctest:
    test: str  # its id
    path: str
    qualified_name: str
    docstring: str


@dataclass(frozen=True)
class Job:
    tests: tuple[str, ...] | None = None  # None for all
    files: tuple[str, ...] = ()  # also every test here that is not `known`
    known: tuple[str, ...] = ()  # the ids that an earlier run gave, in the project's order
    done: tuple[str, ...] = ()
    collect_all: bool = False  # import every test file, as plain pytest does, whichever tests then run
    modules: tuple[str, ...] = ()  # the targets' files
    doctests: tuple[Doctest, ...] = ()
    examples: dict[str, str] = field(default_factory=dict)  # by test id
    probe: Probe | None = None
    budget: Budget | None = None
    task: str | None = None  # a guest module whose `run(session, modules)` takes the place of the runner's loop
    arguments: tuple[str, ...] = ()  # pytest's; or Python's, for a command that runs unittest's tests
    marks_by_test: bool = False  # say with each test which of the marked statements it ran
    maps: bool = False  # log what each test uses
    decisive: tuple[str, ...] = ()  # once one of these has failed, the other tests get only a moment more
    may_be_parallel: bool = False  # keep the project's own parallel workers, among which no budget can be shared out

    @property
    def own(self) -> tuple[str, ...]:
        """The ids of the tests that Audition makes, from examples and from doctests that the project may not run."""
        return (*self.examples, *(doctest.test for doctest in self.doctests))

    @property
    def files_to_collect(self) -> frozenset[str] | None:
        """None for the whole suite."""
        if self.tests is None or self.collect_all:
            return None
        return frozenset(map(file_of, (*self.tests, *self.files)))

    @property
    def wants_a_database(self) -> bool:
        """Whether it runs code that is no test of the project's, and so cannot say which databases it needs."""
        return bool(self.examples or self.task)


@dataclass(frozen=True)
class Collection:
    """What a process that has collected its tests can be used for."""

    why_unforkable: str | None
    # By file, the name and first line of each function that has run. None if some code may have run unseen.
    swappable: dict[str, list[tuple[str, int]]] | None
    is_database_optional: bool  # Django makes its default test database only for the jobs that want one


@dataclass(frozen=True)
class Swap:
    """How to turn an imported file into a version of it that differs in some functions' bodies alone."""

    path: str
    is_edit: bool  # False if only its marks differ
    source: str  # those functions on their new lines, with little else
    functions: list[tuple[str, int, int]]  # each one's name, its old first line and its new one
    lines_added: list[tuple[int, int]]  # each one's old last line, and by how many lines it grows


@dataclass(frozen=True)
class Alive:
    """Collection is still going."""


@dataclass(frozen=True)
class Collected:
    tests: tuple[str, ...]


@dataclass(frozen=True)
class Uncollected:
    """A folder, file or class that failed, or was skipped, while being collected. The empty path is the whole suite."""

    path: str
    skipped: bool = False
    message: str = ""
    detail: str = ""
    marked: bool = False


@dataclass(frozen=True)
class Imported:
    """A control body ran outside any test."""

    swallowed: bool


@dataclass(frozen=True)
class Unfit:
    """A warm process could not take this version's code."""


@dataclass(frozen=True)
class Started:
    test: str
    hits: int
    seconds_left: float | None = None  # for a test that a budget, or an earlier failure, may cut short


@dataclass(frozen=True)
class Finished:
    test: str
    ending: str
    expected_to_fail: bool = False  # it has an xfail mark
    has_skip_mark: bool = False
    skipped_parts: int = 0
    retried: bool = False  # a plugin ran it again after it failed
    hit: bool = False  # a control body ran during it
    marked: bool = False  # it ended with a control's error
    through_change: bool = False  # its exception passed through a changed file
    read_source: bool = False  # it read the text of a changed file
    seconds: float = 0
    message: str = ""
    detail: str = ""
    marks: tuple[int, ...] = ()  # by their places. What ran during import goes to the first test


@dataclass(frozen=True)
class Traced:
    """What one test used. Functions go by numbers, which hold within one process."""

    test: str  # empty for what came before the first
    ran: tuple[int, ...]
    on_import: tuple[int, ...]  # those that ran while it imported one of the project's modules
    new: tuple[tuple[int, str, str, str], ...]  # each number that is new, with its file, its name and its mentions
    reads: tuple[tuple[int, str], ...]  # a function, and a file or folder
    names: str  # that the test uses without any code, as its fixtures
    is_unseen: bool  # more may have run, in a child process or under another tracer


@dataclass(frozen=True)
class Isolation:
    """Whether some edited functions kept to what lasts no longer than a test. Their task is given their lines."""

    doubt: str = ""  # why they may not have. The other fields then mean nothing
    calls: str = ""  # a digest of what each call was given, and of what came of it
    tests: tuple[str, ...] = ()  # those that called one
    names: tuple[str, ...] = ()  # all that they, their callees and their callers mention


@dataclass(frozen=True)
class OutOfTime:
    """From now on only the tests that a budget requires run; or none, since a decisive one has failed."""


@dataclass(frozen=True)
class Ended:
    status: int


Event = Union[Alive, Collected, Uncollected, Imported, Unfit, Started, Finished, OutOfTime, Ended]


def file_of(test: str) -> str:
    return test.partition("::")[0]


def lies_in(test: str, places: Iterable[str]) -> bool:
    """Whether this test or path is in one of these folders, files or classes. The empty place is the whole suite."""
    return any(not place or test == place or test.startswith((f"{place}/", f"{place}::")) for place in places)
