"""What every source of replies does."""

from collections.abc import Callable
from typing import Protocol

from audition.model import Value
from audition.model.samples import Activity, Prompt, Reply
from audition.sampling.faults import Fault


class Order(Value, frozen=True):
    """For `n` replies of one model, which is the provider's usual one if it is None."""

    model: str | None
    prompt: Prompt
    n: int
    deliver: Callable[[Reply], None]
    on_activity: Callable[[Activity], None]
    on_notice: Callable[[str], None]


class Provider(Protocol):
    async def draw(self, order: Order) -> list[Fault]:
        """Deliver what can be had, and return a fault for each reply that was lost."""

    async def check(self) -> None:
        """Raise whatever is known, without a sample, to be wrong."""

    async def close(self) -> None: ...
