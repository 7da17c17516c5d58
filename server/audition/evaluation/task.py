"""One function to be written, the tests that may be seen meanwhile, and those that judge it afterwards."""

from collections.abc import Iterable

import msgspec

from audition.model import Value, digest
from audition.model.code import Target
from audition.storage.identity import identifying_fields


class Stage(Value, frozen=True):
    """The project as it looks at one step of a task: with or without the held-out tests."""

    files: dict[str, bytes]  # laid over the checkout, as unsaved buffers are
    excluded: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # the names of test functions that no prompt may quote

    @property
    def identity(self) -> dict[str, object]:
        return identifying_fields(self, "files excluded hidden")


class Task(Value, frozen=True):
    id: str
    target: Target
    reference: str  # the function as its author wrote it; only reports show it
    shown: Stage  # for the prompt, the repairs and the selection
    whole: Stage | None  # with the held-out tests too; None if there are none
    held_out: tuple[str, ...] = ()  # the ids of the tests that only `whole` runs
    root: str | None = None  # the repository; None for a task that brings all its files
    sources: dict[str, str] = {}  # the digests of the repository's files that it was made from
    opening: str = ""  # the text that a recorded completion continues
    has_further_inputs: bool = False  # hundreds of them, so it needs more time and memory than a few assertions do

    @property
    def identity(self) -> dict[str, object]:
        """What tells it from other tasks, in a form that stays the same from one release to the next."""
        released = "id target reference shown whole held_out root sources opening"
        return identifying_fields(self, released) | {
            "target": identifying_fields(self.target, "path name"),
            "shown": self.shown.identity,
            "whole": self.whole and self.whole.identity,
        }

    @property
    def digest(self) -> str:
        """The same in every clone. Saved evaluations hold it, so that a comparison can tell which tasks changed."""
        return digest(msgspec.json.encode(self.identity | {"root": None}))


class LeftOut(Value, frozen=True):
    """A task that is in none of the figures."""

    task: str
    why: str


def shuffled(names: Iterable[str], seed: object) -> list[str]:
    """Ordered by each name's hash, so that adding or removing one name leaves the others in the same order."""
    return sorted(names, key=lambda name: digest(f"{seed} {name}"))


def share_of(names: Iterable[str], share: float, seed: object) -> set[str]:
    """About that share of the names: at least one, and never all."""
    order = shuffled(set(names), seed)
    return set(order[: min(max(1, int(len(order) * share + 0.5)), len(order) - 1)])
