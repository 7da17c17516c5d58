"""What the host and its worker tell each other, one JSON line at a time."""

from collections.abc import Callable

from audition.model import Value

REPORT_PREFIX = b"audition:"  # sets the worker's reports apart from what its libraries print


class LoadRequest(Value, frozen=True):
    model: str | None  # None for the default
    context: int  # tokens, shared by all the slots
    slots: int
    check_only: bool = False


class LoadProgress(Value, frozen=True, tag=True):
    text: str
    fraction: float | None = None


class Notice(Value, frozen=True, tag=True):
    text: str


class Refused(Value, frozen=True, tag=True):
    text: str


class Ready(Value, frozen=True, tag=True):
    address: str = ""
    key: str = ""
    model: str = ""  # the weights' name and digest


Report = LoadProgress | Notice | Refused | Ready
Reporter = Callable[[Report], None]
