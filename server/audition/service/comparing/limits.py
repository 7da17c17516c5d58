"""What keeps a comparison from being whole, and what would remove each obstacle."""

from enum import StrEnum

from audition.platform.sandbox import Sandbox
from audition.testing.running.runner import Runner

ALLOW = 'set `invented_inputs = "anywhere"` in your own settings'
MAX_SEARCHED = 16  # versions, each of which needs a process and a worktree at the same time


class Limit(StrEnum):
    NO_SANDBOX = f"no other inputs were tried, since there is no sandbox. See `audition doctor`, or {ALLOW}"
    SHARED_SERVICE = f"no other inputs were tried, since the tests share a service. If its data is disposable, {ALLOW}"
    TOO_MANY = "no other inputs were tried, since more than {} versions pass. Draw fewer samples"
    OUT_OF_TIME = "no other inputs were tried, since the riskier functions took all the time. Review a smaller change"
    NOTHING_TO_VARY = (
        "no other inputs were tried, since no test's own code could be run again to reach it. Give some with `--try`"
    )
    NO_CALLS = (
        "no test was seen to make the same call to every version. Add a test that calls it, or give a call with `--try`"
    )
    NOTHING_SHOWS = (
        "no call returned or changed anything that Audition can see. Give code that shows its effect with `--try`"
    )
    FAR_FETCHED = (
        "an input unlike any of the tests' was not counted, though some differ on it: `{}` gives {}. "
        "Give it with `--try` if it matters"
    )
    OPAQUE = "a `{}` that it returns shows nothing by itself, so it was compared only as the tests use it"
    DISTURBED = "`{}` did not pass while it was watched ({}), so its later calls were not compared"
    READS_CHANGED_FILE = "calls that read a changed file as data were not compared, since each version has its own text"
    TOO_LARGE = "some values were too large, or the tests' calls too many, to be compared whole"
    NOT_TRIED = "`{}` was not compared: {}"
    FAULT = "Audition's own comparison failed, which is a fault to report ({})"


def may_invent(runner: Runner) -> bool:
    """Whether inputs that no test gave may be run."""
    is_contained = runner.project.sandbox is not Sandbox.NONE and not runner.takes_turns
    return is_contained or runner.project.settings.invented_inputs == "anywhere"


def why_not_invented(runner: Runner) -> str:
    return (Limit.NO_SANDBOX if runner.project.sandbox is Sandbox.NONE else Limit.SHARED_SERVICE).value
