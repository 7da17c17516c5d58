"""What the server and the VS Code extension say to each other beyond LSP. Its other half is `src/protocol.ts`."""

from dataclasses import dataclass, field

from lsprotocol import types

VERSION = 2  # the extension gives it as the capability `experimental.audition`

ASK = "audition/ask"
CHANGED = "audition/changed"
CHOOSE = "audition/choose"
CONFIGURE = "audition/configure"
PAGE = "audition/page"
RUNS = "audition/runs"
SAVE = "audition/save"
SHOW = "audition/show"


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
    line: int  # where the note is, above the first change
    height: int  # of that note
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
class PageView:
    """Opens the panel, which then asks for this page each time that something changes."""

    uri: str
    function: str | None
    review: bool = False
    kind: str = "page"


@dataclass
class Panel:
    title: str
    html: str
    commands: list[types.Command]  # by the `data-action` of each button


@dataclass
class Row:
    """A row of the side view."""

    id: str
    label: str
    description: str
    look: str  # a `Look` of `present.page`, which the greeting must not wait to import
    role: str = ""  # which menu it has
    expanded: bool = False
    command: str | None = None  # for a click
    argument: dict[str, object] | None = None
    children: list["Row"] = field(default_factory=list)
