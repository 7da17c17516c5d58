"""The folder through which Audition and the guest talk: a job comes in, and events go out, one on each line."""

from __future__ import annotations

from json import JSONDecoder, JSONEncoder

from .unpatched import open_file, os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .messages import Collection, Event, Job, Place, Traced

FOLDER = os.environ.get("AUDITION_GUEST", "")
STARTING_VARIABLES = dict(os.environ)

# Lines in the log of files that were read, for other things that a result can depend on.
SOURCE_READ = "?source"  # a changed file was read as text, or imported by a loader that is not ours
SERVICE_USED = "?service"  # a test used a port or a server that other processes share
CHILD_STARTED = "?child"  # a test started another program, which may read what it likes
ALTERED = "?altered"  # watching the calls changed something that a test can notice
BY_CHANCE = "?chance"  # a watched test drew random numbers that other versions will not draw
TRACE_LOST = "?lost"  # in the log of functions that ran: something replaced our tracer

pipes = (0, 0)  # of a process that waits: the one that wakes it, and the one on which it replies
changed: set[str] = set()  # the source files that differ from one version to the next, by absolute path
changed_names: set[str] = set()  # the same without their folders, which is quicker to test for

decode, _encode = JSONDecoder().decode, JSONEncoder(ensure_ascii=False).encode


def read(name: str) -> Any:
    return decode(text(name))


def place() -> Place:
    found: Place = read("place.json")
    return found


def take_place() -> Place:
    """Each fork does this again, since its job may change other files than the last one did."""
    found = place()
    changed.clear()
    changed.update(f"{found['scratch']}/{path}" for path in found["changed"])
    changed_names.clear()
    changed_names.update(path.rpartition("/")[2] for path in changed)
    return found


def job() -> Job:
    from .messages import Budget, Doctest, Job, Probe

    fields = read("job.json")
    fields["probe"] = fields["probe"] and Probe(**fields["probe"])
    fields["budget"] = fields["budget"] and Budget(**fields["budget"])
    fields["doctests"] = [Doctest(**doctest) for doctest in fields["doctests"]]
    return Job(**fields)


def text(name: str) -> str:
    with open_file(f"{FOLDER}/{name}", encoding="utf-8", newline="") as file:
        return file.read()


def append(name: str, line: str) -> None:
    descriptor = os.open(f"{FOLDER}/{name}", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, line.encode("utf-8", "replace") + b"\n")
    finally:
        os.close(descriptor)


def emit(event: Event | Traced | Collection, log: str = "events") -> None:
    append(log, f"{type(event).__name__} {_encode(vars(event))}")


def python_starts() -> int:
    """A number that grows whenever Python starts under the tests."""
    return os.stat(f"{FOLDER}/starts").st_size


def hits() -> int:
    """A number that grows whenever a control body runs, in any process."""
    return os.stat(f"{FOLDER}/hits").st_size
