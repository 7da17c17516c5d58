"""Ask a model for inputs on which versions differ, or that reach what no input has."""

import difflib
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from audition.model.brief import Brief
from audition.model.code import FileEdit
from audition.model.samples import Message, Prompt
from audition.model.turns import in_turns
from audition.python.text import decode, fenced, split_lines, with_lf
from audition.sampling.budget import clipped, context_tokens
from audition.sampling.context import set_up
from audition.sampling.context.cases import cases_with_ids
from audition.sampling.context.guidance import quoted_intent
from audition.sampling.context.project import ProjectSources
from audition.sampling.context.secrets import is_secret_file, redact
from audition.sampling.outgoing import message
from audition.settings import Settings

_REPLY_TOKENS = 1500
_TESTS_SHOWN, _PLACES_SHOWN = 3, 5  # for each function
_FORM = (
    "Give each piece a code block of its own. It may hold whatever a test could: imports, several statements, a "
    "subclass, a new Django model, a changed setting. It may use the module's names, and the names and fixtures of "
    "the tests above. End it with the expression to compare. Give no results, assertions or comments."
)
_TEST_OF_THE_INTENT = (
    "Before those, write one test of that text, in a block of its own: the same kind of code, but ending in a single "
    "`assert`. It must fail on the old code in the way that the text describes, and pass once the text is carried out, "
    "however that is done. Do not assume that any version here has done it. Leave the test out if the text asks for "
    "no change in behaviour."
)


def first(
    briefs: Sequence[Brief],
    edits: Sequence[FileEdit],
    intent: str | None,
    paths: Collection[str],
    read: Callable[[str], str | None],
    settings: Settings,
) -> Prompt:
    budget, project = context_tokens(settings), ProjectSources((), paths, read)
    cases = cases_with_ids(project, in_turns(brief.tests[:_TESTS_SHOWN] for brief in briefs))
    tests = set_up.by_file(set_up.pieces_within(project, cases, budget // 4))
    parts = [
        *(part for brief in briefs for part in _versions(brief, budget * 2 // 5 // len(briefs))),
        *_the_rest(edits, briefs, budget // 6),
        *(f"This is how the tests in {path} use it:\n{fenced(text)}" for path, text in tests.items()),
        *_goals(briefs),
        "Write up to ten short pieces of Python that a real caller might run, and for which two of these versions may "
        f"behave differently. Think of the side effects of the change, and of features used together. {_FORM}",
    ]
    if intent:
        parts.insert(0, f"A change is meant to do this:\n{quoted_intent(intent, budget // 5)}")
        parts.append(_TEST_OF_THE_INTENT)
    return Prompt((message("user", "\n\n".join(parts), settings),), reply_tokens=_REPLY_TOKENS)


def further(
    earlier: Prompt,
    reply: str,
    outcomes: Mapping[str, str],
    briefs: Sequence[Brief],
    has_a_bad_test: bool,
    settings: Settings,
) -> Prompt:
    """Only the latest round stays in the conversation, so that it keeps within the model's room."""
    room = context_tokens(settings) // 8
    results = "\n".join(f"- `{code.splitlines()[-1].strip()}`: {said}" for code, said in outcomes.items())
    parts = [f"Those were run:\n{clipped(redact(results), room)}", *_goals(briefs), f"Write other pieces. {_FORM}"]
    if has_a_bad_test:
        parts.append(f"Your test did not run, or did not fail on the old code. {_TEST_OF_THE_INTENT}")
    turns = Message("assistant", clipped(reply, room)), message("user", "\n\n".join(parts), settings)
    return replace(earlier, messages=(earlier.messages[0], *turns))


def _versions(brief: Brief, room: int) -> Iterator[str]:
    if not brief.versions or is_secret_file(brief.target.path):
        return
    before, *others = (split_lines(redact(text)) for text in brief.versions)
    diffs = list(filter(None, ("".join(list(difflib.unified_diff(before, after))[2:]) for after in others)))
    share = room // (2 + len(diffs))
    yield f"Here is {brief.target}:\n{fenced(clipped(''.join(before), 2 * share))}"
    if diffs:
        yield "\n".join(("It is changed like this:", *(fenced(clipped(diff, share), "diff") for diff in diffs)))


def _the_rest(edits: Sequence[FileEdit], briefs: Sequence[Brief], room: int) -> Iterator[str]:
    """The changed lines that those functions lack. Files are redacted whole, as a secret may span lines."""
    in_briefs = {line for brief in briefs for text in brief.versions for line in split_lines(redact(text))}
    pieces = []
    for edit in (edit for edit in edits if not is_secret_file(edit.path)):
        old, new = (split_lines(redact(with_lf(decode(side or b"", edit.path)))) for side in (edit.before, edit.after))
        for piece in re.split(r"(?m)^@@.*\n", "".join(difflib.unified_diff(old, new)))[1:]:
            if any(line[0] in "+-" and line[1:].strip() and line[1:] not in in_briefs for line in split_lines(piece)):
                pieces.append(f"@@ {edit.path}\n{piece}")
    if pieces:
        yield "This is changed too:\n" + fenced(clipped("".join(dict.fromkeys(pieces)), room), "diff")


def _goals(briefs: Sequence[Brief]) -> Iterator[str]:
    for brief in briefs:
        if not brief.is_run:
            yield f"No input has run {brief.target} yet."
        for place in brief.unreached[:_PLACES_SHOWN]:
            way = f"with `{place.code}` {place.way}" if place.way else f"to `{place.code}`"
            nearest = f" This came nearest:\n{fenced(place.nearest)}" if place.nearest else ""
            yield f"No input has got through {brief.target.name} {way} yet.{nearest}"
