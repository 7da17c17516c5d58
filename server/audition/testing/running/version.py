"""What a test process is to run on, and how long it may take."""

from dataclasses import dataclass

from audition.guest.audition_guest.messages import Swap
from audition.model.code import Revision

Position = tuple[str, int, int]  # a statement's file, line and column
MARKS_IN_A_FORK = 4096  # a process that waits to fork has made room for this many


@dataclass(frozen=True)
class Version:
    revision: Revision
    marks: tuple[Position, ...] = ()  # the statements to watch
    swap: Swap | None = None  # how a warm process can take it, if one can
    watch: bool = True  # False leaves nothing of ours in the process but the import redirect and the reporter
    trace: bool = False  # note which of the project's functions run
    is_repeatable: bool = False  # run it cold, and with the same hashes for text as every other such process


@dataclass(frozen=True)
class Timeout:
    seconds: float
    renewed: bool = False  # whether each event from the process starts the wait again
