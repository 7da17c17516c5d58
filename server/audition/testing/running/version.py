"""What a test process is to run on, and how long it may take."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from audition.model.code import Revision

Position = tuple[str, int, int]  # a statement's file, line and column


@dataclass(frozen=True)
class Version:
    revision: Revision
    marks: tuple[Position, ...] = ()  # a statement's comes once for itself, and then for each way of its branches
    watch: bool = True  # False leaves nothing of ours in the process but the import redirect and the reporter
    trace: bool = False  # note which of the project's functions run
    is_cold: bool = False  # run it in a new process of its own
    hash_seed: int | None = None  # if its sets are to be ordered otherwise than in the usual waiting processes

    @property
    def may_be_forked(self) -> bool:
        return self.watch and not (self.is_cold or self.trace)


@dataclass(frozen=True)
class Timeout:
    seconds: float
    renewed: bool = False  # whether each event from the process starts the wait again
    for_tests: Mapping[str, float] = field(default_factory=dict)  # a shorter limit for each, less any wait for a core
