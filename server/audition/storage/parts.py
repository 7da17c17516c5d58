"""The pieces that several stored formats share. They are released: a change here needs a new version of each."""

from typing import Literal

from audition.model import Value

VerdictName = Literal["passed", "failed", "timeout", "crashed", "flaky", "invalid", "error"]
EndingName = Literal["passed", "failed", "skipped", "xfailed", "interrupted", "missing"]


class StoredEnvironment(Value, frozen=True):
    """Where the checks ran. It holds no absolute path, since it goes into records."""

    python: str
    platform: str
    packages: dict[str, str]
    sandbox: str
    network: bool
    folder: str
    command: tuple[str, ...]
    checks: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()


class StoredReply(Value, frozen=True):
    text: str = ""
    model: str | None = None
    sent: dict[str, float | int | str] = {}
    truncated: bool = False
    error: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
