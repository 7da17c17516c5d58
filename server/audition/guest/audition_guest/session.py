"""What the guest needs of a test runner that has collected its tests. `on_pytest` and `on_unittest` each provide it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol


class Session(Protocol):
    """An item is the runner's own object for one test."""

    @property
    def items(self) -> list[Any]:
        """The tests that the job asks for, in the order in which they are to run."""

    @property
    def is_stopped(self) -> bool:
        """Something, such as a plugin, has asked that no further test starts."""

    def id_of(self, item: Any) -> str: ...

    def function_of(self, item: Any) -> Callable[..., object] | None:
        """The test's function, with its decorators. None for a doctest or the like."""

    def parameters_of(self, item: Any) -> dict[str, object]:
        """The values that go straight to that function's parameters, and not to a fixture."""

    def run(self, item: Any, following: Any | None) -> None:
        """Run the test and report it. Whatever set-up the following test does not need is torn down."""

    def run_unreported(self, item: Any) -> bool:
        """False if it fails. Its class and module stay set up, until a test from elsewhere runs or `tear_down`."""

    def tear_down(self) -> None: ...


def in_turn(session: Session, items: Iterable[Any]) -> Iterator[tuple[Any, Any | None]]:
    """Each item with the one that follows it, until the session is stopped."""
    queue = iter(items)
    item = next(queue, None)
    while item is not None and not session.is_stopped:
        following = next(queue, None)
        yield item, following
        item = following
