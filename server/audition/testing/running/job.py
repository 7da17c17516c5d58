"""What a pytest process is asked to do. The guest reads these as JSON."""

from dataclasses import dataclass

from audition.model import Value

MARKER = "audition-control-7f3e"


class Probe(Value, frozen=True):
    """How a control run shares out the suite, and when it stops."""

    likely: tuple[str, ...]  # files
    seconds: float  # after this, no further test starts
    brief_seconds: float  # the same for the other files, in a suite that looks set to take over half of `seconds`
    claims: str = ""  # a folder where each process claims files
    lane: str = "0"


class Job(Value, frozen=True):
    qualified_name: str = ""
    doctest: tuple[str, str] | None = None  # the test's name, and the docstring
    examples: dict[str, str] = {}  # by test name
    definition: tuple[str, int] = ("", 0)  # the name and first line of the target's code object
    tests: tuple[str, ...] | None = None  # None for all
    files: tuple[str, ...] = ()  # all tests here that are not `known`
    known: tuple[str, ...] = ()  # the names that an earlier run gave
    done: tuple[str, ...] = ()
    first: tuple[str, ...] = ()  # files to begin with
    probe: Probe | None = None
    task: str | None = None  # a guest module whose `run(session, target)` comes first; if it returns True, no test runs
    arguments: tuple[str, ...] = ()
    marker: str = MARKER


class Swap(Value, frozen=True):
    """A version that differs from the current one in the function's body alone, as a warm process needs it."""

    source: str
    lines_added: int


@dataclass(frozen=True)
class Version:
    """One text of the target's file."""

    content: bytes
    marks: tuple[tuple[int, int], ...] = ()  # line and column of the statements to watch
    swap: Swap | None = None


@dataclass(frozen=True)
class Patience:
    seconds: float
    renewed: bool = False  # whether each sign of life starts the wait again
