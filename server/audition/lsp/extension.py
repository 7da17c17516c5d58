"""What the server and the VS Code extension say to each other beyond LSP. Its other half is `src/protocol.ts`."""

from dataclasses import dataclass, field
from typing import Literal

VERSION = 1  # the extension gives it as the capability `experimental.audition`

ASK = "audition/ask"
CHANGED = "audition/changed"
CHOOSE = "audition/choose"
RUNS = "audition/runs"
SAVE = "audition/save"
SHOW = "audition/show"

Look = Literal["busy", "run", "group", "question", "recommended", "passed", "failed", "other"]


@dataclass
class TextView:
    name: str
    text: str
    acceptable: bool = False
    argument: dict[str, object] | None = None  # the candidate that it shows, for the buttons in the title bar
    kind: str = "text"


@dataclass
class Remark:
    line: int
    text: str


@dataclass
class DiffView:
    name: str
    title: str
    before: str
    after: str
    line: int
    remarks: list[Remark]
    acceptable: bool
    argument: dict[str, object]
    kind: str = "diff"


@dataclass
class HoverView:
    uri: str
    line: int
    character: int
    kind: str = "hover"


@dataclass
class Row:
    """A row of the side view."""

    id: str
    label: str
    description: str
    look: Look
    role: str = ""  # which menu it has
    expanded: bool = False
    command: str | None = None  # for a click
    argument: dict[str, object] | None = None
    children: list["Row"] = field(default_factory=list)
