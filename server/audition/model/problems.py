"""What went wrong, as data. `present.problems` has the words for each code."""

import re
from enum import StrEnum, auto

from audition.errors import Refusal
from audition.model import Value

RUNNER = "the test runner"  # the subject of a problem that belongs to no single test


class Code(StrEnum):
    """Kept runs store these by name, so none may be renamed or removed."""

    QUOTED = auto()  # `detail` says it all: a provider's error, why a reply is unusable, or a version 1 run's sentence

    # Why a candidate did not pass. The subject is a test, a command or a stage.
    TEST_FAILED = auto()
    TEST_SKIPPED = auto()
    TEST_XFAILED = auto()
    TEST_NEVER_RAN = auto()
    TEST_CANNOT_WORK_HERE = auto()
    PASSED_ON_RETRY = auto()
    PASSED_AND_FAILED = auto()
    BREAKS_OTHER_TEST = auto()
    TIMED_OUT = auto()
    WROTE_TOO_MUCH = auto()
    USED_TOO_MUCH_MEMORY = auto()
    KILLED = auto()
    EXITED_EARLY = auto()
    SANDBOX_FAILED = auto()
    PYTEST_DID_NOT_START = auto()
    PYTEST_ENDED_BADLY = auto()
    NO_TEST_RAN = auto()
    FILE_REWRITTEN = auto()
    COMMAND_FAILED = auto()
    COMMAND_HIT_LIMIT = auto()
    CANCELLED = auto()

    # Why a test does not count.
    EXPECTED_TO_FAIL = auto()
    SKIPS_ANYWAY = auto()
    DOCTEST_ALREADY_FAILS = auto()
    CANNOT_BE_IMPORTED = auto()
    FAILS_UNRELATED = auto()
    FAILS_BY_CHANCE = auto()
    EXCLUDED = auto()

    # Why no test can judge a change.
    NO_TEST_CAN_JUDGE = auto()
    REACHES_BUT_DOES_NOT_COUNT = auto()
    PASSES_UNDER_CONTROL = auto()
    OTHER_TESTS_ARE_BROKEN = auto()
    PROBING_RAN_OUT = auto()
    NO_TEST_CALLS_IT = auto()
    NO_TESTS_FOUND = auto()

    # Why Audition refuses. The cause, where there is one, is another problem.
    SUITE_DID_NOT_START = auto()
    RELEVANT_TEST_CANNOT_WORK_HERE = auto()
    NOTHING_JUDGED = auto()
    DID_NOT_PASS = auto()
    OVERRULED = auto()
    FAILED_AS_REFORMATTED = auto()
    NEEDS_UNCOMMITTED_FILES = auto()
    NEEDS_SUBMODULE_COMMIT = auto()
    NEEDS_IGNORED_FILES = auto()
    NEEDS_SECRET_FILES = auto()
    UNDER_FORMER_SETTINGS = auto()

    # What a review cannot cover. The names are files, or tests.
    NO_CHANGE = auto()
    SYNTAX_ERROR = auto()
    UNREADABLE_FILES = auto()
    DEPENDENCIES_CHANGED = auto()
    BINARY_FILES = auto()
    NOT_REBUILT = auto()
    FILES_LEFT_OUT = auto()
    MODULE_CODE_CHANGED = auto()
    OTHER_PROJECT = auto()
    OUT_OF_REACH = auto()
    DATA_CHANGED = auto()
    CALLERS_NOT_COMPARED = auto()
    UNREAD_FILES = auto()
    OTHER_SUITE = auto()
    SUITE_CUT_SHORT = auto()
    TESTS_CANNOT_WORK_HERE = auto()
    TESTS_TOO_SLOW = auto()
    TESTS_LACK_FILES = auto()

    # Why a record does not hold.
    RECORDED_TESTS_DID_NOT_RUN = auto()
    TRAILER_DISAGREES = auto()
    RECORD_IS_NO_PASS = auto()


class Problem(Value, frozen=True):
    code: Code
    subject: str = ""  # what it is about
    detail: str = ""  # text from outside Audition, or a number
    names: tuple[str, ...] = ()  # files or tests
    cause: "Problem | None" = None


class Blocked(Refusal):
    """A refusal that each face may word, or act on, in its own way."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


class NoTests(Blocked):
    """No test can tell a right version of the targets from a wrong one."""


class NeedsFiles(Blocked):
    """The candidate passes only with the uncommitted files in `problem.names`, which the commit could include."""


class Obstacle(StrEnum):
    """A failure of the machine or the sandbox, and not of the code. Each value matches the errors that show it."""

    USERS_DATABASE = r"Audition did not make the (server's )?database"
    SERVICE_UNREACHABLE = (
        r"Connection refused|Network is unreachable|name resolution|Name or service not known|Is the server running"
        r"|Can't connect to (local )?(MySQL )?server|nodename nor servname"
        r"|ConnectionRefusedError|Connect call failed|could not translate host name|failed to resolve host"
        r"|connection to server .*failed: (Operation not permitted|Permission denied|No such file)"
        r"|Error (1|2|13) connecting to"
        r"|(?i:connect|urlopen).*\[Errno 13?\]"  # how Landlock and sandbox-exec deny a connection
    )
    CHILD_ESCAPES = r"would import your checkout, and not the code under test"
    WRITE_DENIED = r"Read-only file system|\[Errno 13\] Permission denied|\[Errno 1\] Operation not permitted"
    PORT_TAKEN = r"Address already in use"
    DISK_FULL = r"No space left on device|Disk quota exceeded"


def obstacle_in(text: str) -> Obstacle | None:
    return next((obstacle for obstacle in Obstacle if re.search(obstacle.value, text)), None)


def line_with_obstacle(text: str) -> str | None:
    """An application often wraps such an error in one of its own, so that only the traceback or a log shows it."""
    lines = (line.removeprefix("E ").strip() for line in text.splitlines())
    return next((line[:300] for line in lines if obstacle_in(line)), None)
