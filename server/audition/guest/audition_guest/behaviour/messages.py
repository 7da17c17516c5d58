"""What Audition and the guest say to each other about behaviour.

These are plain dicts, carried by the standard `json`, since a view may hold NaN, a huge number or a lone surrogate.

A view is what a caller can see of a value: None, a bool, a number or a text as itself, or else `[kind, name, content]`.

| kind | name | content |
|---|---|---|
| items | list, tuple, set or iterator | the items' views |
| dict | dict | the values' views, by their key as code |
| value | its type | its `repr`, which says all there is to it |
| object | its type | its parts' views, by the code that reads each from `{}`; then any that its class supplies |
| raises | the exception's type | its parts; whether it is on purpose; its import; whether it left the project's code |
| hangs, unknown, unchanged | empty | None |
"""

from __future__ import annotations

import keyword
from typing import Any, Literal, NamedTuple, TypedDict, Union

View = Any
Outcome = dict[str, View]  # by subject: RESULT, a step's number, a variable's name, or an effect

RESULT = "<result>"
EFFECT = "!"  # begins the subject of an effect. Lines of code that read it follow; a last line in <> only describes it
PRINTED = f"{EFFECT}capsys.readouterr().out"
CHANGED_ROWS = "<the changed rows of "  # begins the last line of that effect, before the table's name
OPTIONAL = "?"  # begins a part that may be absent without that being a difference, such as a cached property
ANY_NAME = "__getattr__"  # a class that has this may supply any attribute
MESSAGE = f"{OPTIONAL}str({{}})"  # an exception's
MASK = "\u2039"  # begins whatever stands in a text for a temporary path, an address or a secret
ZIP, GZIP = "ZipFile(BytesIO({}))", "gzip.decompress({})"  # these begin the parts of bytes that are an archive
PART_IMPORTS = {ZIP: ("from io import BytesIO", "from zipfile import ZipFile"), GZIP: ("import gzip",)}
ATTRIBUTE = ("{}.", "getattr({}, ")  # these begin the part that is an attribute
LENGTH = "len({})"  # the first part of a container that is too long to be seen item by item
ANY_TYPE = "Any"  # stands for an annotation that rules out nothing
END_OF_BLOCK = "# end"  # the step that ends the last `with` step
MAX_ITEMS = 100  # that are read from an iterator, which may have no end

UNKNOWN: View = ["unknown", "", None]
HANGS: View = ["hangs", "", None]
UNCHANGED: View = ["unchanged", "", None]


def attribute(name: str) -> str:
    """The code that reads an attribute from `{}`. `setattr` takes any text for a name."""
    return f"{{}}.{name}" if name.isidentifier() and not keyword.iskeyword(name) else f"getattr({{}}, {name!r})"


class Watch(TypedDict):
    """The job of watching the tests' own calls."""

    seed: int
    as_code: bool  # write the arguments as code, instead of observing the calls. That runs their constructors
    judging: list[str]  # the tests that count, if the run is also to give a verdict. It then ends at a failure
    only: list[str] | None  # observe the calls of these tests alone. The rest still run, for the state that they leave


class Call(TypedDict):
    """One call that a test made. It follows a line that holds the test's id."""

    function: str
    given: dict[str, View]
    outcome: Outcome
    by_chance: bool  # it drew on `random`, or had an effect while other threads ran
    shows: bool  # False while no call of this function has been seen to return or to change anything
    is_cut: bool  # some value was too large to be seen whole
    has_unread_items: bool  # it returned an iterator, which the test did not read to its end


class LeftOut(NamedTuple):
    """In the log, in place of a call that cannot be compared."""

    function: str
    why: Literal["read changed code", "too large", "fault"]
    traceback: str = ""  # of a fault in our own code


class WrittenCall(TypedDict):
    function: str
    arguments: dict[str, str]  # as code, by parameter
    imports: list[str]


class Start(TypedDict):
    """The job of a worker, which waits to run trials."""

    may_build: bool  # constructors may be run, to write the tests' parameters as code
    optional_modules: list[str]  # to import beside the job's own. No test imports them, so that may fail


class TestCode(TypedDict):
    source: str
    imports: list[str]
    parameters: dict[str, str | None]  # as code; None for one that cannot be written so
    cases: dict[str, int]  # by parameter, the place of its value in the list of cases above the function
    inherited_from: str  # the module that defines the function, unless that is the test's own file


class Sample(TypedDict):
    """A value for a parameter."""

    code: str
    imports: list[str]
    is_guess: bool  # nothing says that its type, or that of some part of it, is the right one


class Declared(TypedDict):
    """What a parameter's annotation allows."""

    types: list[str]  # the names of the classes; or "Literal", or ANY_TYPE
    samples: list[Sample]


class Signature(TypedDict):
    in_order: list[str]  # the parameters that can be given by position, without `self`
    options: dict[str, Any]  # those that have a default, with that if it is a number or a text
    takes_more: bool  # `*args`
    takes_any_name: bool  # `**kwargs`
    declared: dict[str, Declared]  # by parameter


Relative = tuple[str, str]  # how to name a class or a function that is like another, and any import for that


class Ready(TypedDict):
    tests: dict[str, TestCode]  # by id
    imports: dict[str, dict[str, str]]  # by module path and then by name, the statement that imports it
    signatures: dict[str, Signature]
    test_files: dict[str, str]  # by path, the text of those tests' files
    relatives: dict[str, dict[str, list[Relative]]]  # by the same path, and then by a name as the tests write it
    database_library: str  # "django" or "sqlalchemy", if the project has loaded one


NOTHING_READY = Ready(tests={}, imports={}, signatures={}, test_files={}, relatives={}, database_library="")


class Attempt(TypedDict):
    """A trial, and how to run it."""

    steps: tuple[str, ...]
    home: str  # the id of the test, or the path of the module, whose names it uses
    in_test: bool  # run it in place of that test's body, with the test's fixtures
    is_invented: bool  # so it may not start a process, connect, or write outside scratch
    seed: int
    seconds: float  # of the processor's time
    mutant: int  # the one to switch on, in a version that holds mutants


class Focus(TypedDict):
    """One of several compared functions, as one version has it."""

    marks: str  # its own statements, as a number in hex with a byte for each mark
    homes: dict[str, str]  # if this version has it in another module than the attempts name: that module's path


class Batch(TypedDict):
    attempts: list[Attempt]
    readers: list[str]  # the attributes, and with `()` the methods, through which the tests look at objects
    variables: dict[str, list[str]]  # by module path, those that the compared functions may change
    seconds: float  # by the clock. No attempt starts after that
    is_isolated: bool  # run each in a fork that has run nothing else, unless its fixtures are slow to make
    tears_down: bool  # afterwards, end as pytest would, since the tests' set-up may have built things in a service
    focus: Focus | None  # with one, only that function's statements count as compared


# An operand: `["atom", value]`, `["pattern", text]`, `["code", text, imports]`, or `["items", the first few]`.
Noted = Any
Comparison = tuple[int, int, Noted, Noted]  # its statement's mark, its second operand's number there, and both


class Seen(TypedDict):
    """What one attempt showed."""

    outcome: Outcome
    marks: str  # which of the compared statements ran
    reaching: list[int]  # the steps that ran any
    compared: list[Comparison]
    marks_by_step: list[str]  # as `marks`, but with those of every compared function
    raised_at: dict[str, tuple[str, int]]  # by step, the project's last file and line that an error or a hang was in
    by_chance: bool
    parameters: dict[str, View]  # the test's own that the steps use, as they were before the first step
    seconds: float


# False for an attempt that crashed Python, waited or was stopped. None for one that could not run, or got no turn.
Reply = Union[Seen, Literal[False], None]
