"""What keeps a comparison from being whole, each with what would remove it."""

from enum import StrEnum

from audition.platform.sandbox import Sandbox
from audition.testing.running.runner import Runner

ALLOW = 'set `invented_inputs = "anywhere"` in your own settings'
MAX_SEARCHED = 16  # versions, each of which needs a process and a worktree at the same time
_NO_SEARCH = "no other inputs were tried, since"


class Obstacle(StrEnum):
    """Audition could not do its job."""

    FAULT = "Audition's own comparison failed, which is a fault to report ({})"
    PROCESS_ENDED = (
        "a process that compared the versions ended early ({}). Try again, with a higher `timeout` or `memory_mb` if "
        "it ran out of either"
    )
    ONLY_CRASHES = (
        "every call raised `{}` in every version, which shows nothing of the change. Give the tests what they lack, "
        "or add one whose call works"
    )

    @classmethod
    def is_ours(cls, obstacle: str | None) -> bool:
        """Code that crashes in every version is not: it has an outcome to show."""
        return cls.FAULT.gave(obstacle) or cls.PROCESS_ENDED.gave(obstacle)

    def gave(self, obstacle: str | None) -> bool:
        """Whether that is this one, with its details filled in. Kept runs hold an obstacle as its sentence."""
        return obstacle is not None and obstacle.startswith(self.partition("{")[0])


class Gap(StrEnum):
    """Audition did its job, but the versions may differ in something that it did not compare."""

    NO_CALLS = (
        "no test was seen to make the same call to every version. Add a test that calls it, or give a call with `--try`"
    )
    NOTHING_SHOWS = (
        "no call returned or changed anything that Audition can see. Give code that shows its effect with `--try`"
    )

    NO_SECONDS = f"{_NO_SEARCH} `compare_seconds` is 0"
    NO_BUDGET = f"{_NO_SEARCH} the search's budget is 0"
    TESTS_FAIL = f"{_NO_SEARCH} the tests fail. Give `--budget` to search anyway"
    NO_SANDBOX = f"{_NO_SEARCH} there is no sandbox. See `audition doctor`, or {ALLOW}"
    SHARED_SERVICE = f"{_NO_SEARCH} the tests share a service. If its data is disposable, {ALLOW}"
    TOO_MANY = f"{_NO_SEARCH} more than {MAX_SEARCHED} versions pass. Draw fewer samples"
    OUT_OF_TIME = f"{_NO_SEARCH} the riskier functions took all the time. Give the search longer with `--budget`"
    NOTHING_TO_VARY = f"{_NO_SEARCH} no test's own code could be run again to reach it. Give some with `--try`"
    ONLY_GUESSES = (
        "only made-up calls could be varied, whose types were guessed or which show nothing. Annotate its parameters, "
        "or give a call with `--try`"
    )
    CANNOT_START = _NO_SEARCH + " one version cannot be imported ({})"
    NONE_ENDED = (
        "no other input ran to its end in every version: the time was too short, or each needed a process, a "
        "connection or a name that one version lacks. Raise `compare_seconds`, or give some with `--try`"
    )
    CUT_SHORT = "the search was cut short while inputs might still reach something new. Give it longer with `--budget`"

    NO_MUTANTS = "no mutant was run, since it could reach a real service or your files"
    NEW_CODE_CUT_SHORT = "not all mutants and functions were tried. Give it longer with `--budget`, or raise `mutants`"

    CRASHES = "calls that raised `{}` in every version show nothing of the change"
    DISTURBED = "`{}` did not pass while it was watched ({}), so its later calls were not compared"
    UNMATCHED = "some of the tests' calls were not compared, since the versions did not all get them"
    READS_CHANGED_FILE = "calls that read a changed file as data were not compared, since each version has its own text"
    STOPPED = (
        "`{}` was not compared: some version did not end, crashed Python, or reached for a process, a connection "
        "or a file outside scratch"
    )
    TOO_LARGE = "some values were too large or too deeply nested, or the tests' calls too many, to be compared whole"
    NOT_READ_TO_ITS_END = "an iterator that a call returns was not read to its end"
    OPAQUE = "a `{}` that a call returns shows nothing by itself, so it was compared only as the tests use it"
    UNSEEN_BY_CALLERS = "`{}` gives {}, but no call of its callers showed that"
    NOISY = "a result or a token varies from call to call, so a difference inside it would go unseen"


class Limit(StrEnum):
    """Worth saying, though it casts no doubt on the inputs that count."""

    FAR_FETCHED = (
        "an input unlike any of the tests' was not counted, though some differ on it: `{}` gives {}. "
        "Give it with `--try` if it matters"
    )
    NOT_TRIED = "`{}` was not compared: {}"


def is_contained(runner: Runner) -> bool:
    """Whether the project's code can reach nothing that outlasts the check."""
    return runner.project.sandbox is not Sandbox.NONE and not runner.takes_turns


def may_invent(runner: Runner) -> bool:
    """Whether inputs that no test gave may be run."""
    return is_contained(runner) or runner.project.settings.invented_inputs == "anywhere"


def why_no_search(runner: Runner) -> Gap | None:
    settings = runner.project.settings
    if not settings.compare_seconds:
        return Gap.NO_SECONDS
    if settings.budget_seconds == 0:
        return Gap.NO_BUDGET
    if may_invent(runner):
        return None
    return Gap.NO_SANDBOX if runner.project.sandbox is Sandbox.NONE else Gap.SHARED_SERVICE
