"""A candidate beside the text that it would replace."""

import difflib
from collections.abc import Collection, Iterable

from audition.model import digest
from audition.model.code import FileEdit
from audition.model.run import Candidate
from audition.python.text import decode, split_lines, with_lf

UNTESTED = "  # ← no test ran this"
_CONTEXT = 3


def text_of(content: bytes | None, path: str) -> str:
    if content is None:
        return ""
    return decode(content, path) if path.endswith(".py") else content.decode(errors="replace")


def unified(candidate: Candidate) -> str:
    return of_edits(candidate.edits)


def of_edits(edits: Iterable[FileEdit]) -> str:
    return "".join(line for edit in edits for line in _unified(edit, _CONTEXT))


def marked_lines(candidate: Candidate) -> list[tuple[str, bool]]:
    """The diff's lines, and whether each begins a statement that no test ran."""
    untested = candidate.outcome.untested if candidate.outcome and candidate.passed else ()
    in_targets = {line for text in candidate.texts for line in split_lines(text) if line.strip() in untested}
    return [
        (line, line[1:].strip() in untested and (line[0] == "+" or (line[0] == " " and line[1:] in in_targets)))
        for edit in candidate.edits
        for line in _unified(edit, _context_for(edit, candidate.texts, untested))
    ]


def annotated(candidate: Candidate) -> str:
    """The diff, for reading and not for applying: untested statements are marked."""
    return "".join(f"{line[:-1]}{UNTESTED}\n" if marked else line for line, marked in marked_lines(candidate))


def test_output(candidate: Candidate) -> str:
    """What each failing test said, and what else explains the verdict."""
    if (outcome := candidate.outcome) is None:
        return ""
    sections = [f"{r.test}: {r.ending}\n{r.detail or r.message}".strip() for r in outcome.failures]
    return "\n\n".join(filter(None, (*sections, outcome.output.strip())))


def _unified(edit: FileEdit, context: int) -> list[str]:
    old = "/dev/null" if edit.before is None else f"a/{edit.path}"
    new = "/dev/null" if edit.after is None else f"b/{edit.path}"
    return list(
        difflib.unified_diff(_lines(edit.before, edit.path), _lines(edit.after, edit.path), old, new, n=context)
    )


def _lines(content: bytes | None, path: str) -> list[str]:
    if content and b"\0" in content[:8_000] and not path.endswith(".py"):
        return [f"(binary, {len(content):,} bytes, sha256:{digest(content)[:12]})\n"]
    return split_lines(with_lf(text_of(content, path)).removesuffix("\n") + "\n") if content else []


def _context_for(edit: FileEdit, targets: Collection[str], untested: Collection[str]) -> int:
    """How many lines of context the diff needs, to show every untested statement of the targets."""
    if not untested:
        return _CONTEXT
    old, new = _lines(edit.before, edit.path), _lines(edit.after, edit.path)
    opcodes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    changes = [(start, end) for kind, _, _, start, end in opcodes if kind != "equal"]
    whole, gaps = "".join(new), []
    for text in (text for text in targets if text and text in whole):
        first = whole.count("\n", 0, whole.index(text))
        places = (first + place for place, line in enumerate(split_lines(text)) if line.strip() in untested)
        gaps += [min((max(start - place, place - end + 1) for start, end in changes), default=0) for place in places]
    return max([_CONTEXT, *gaps])
