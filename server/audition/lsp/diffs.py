"""A candidate's diff for the extension, with a note above its first change on what the checks found."""

import difflib
import re
from collections.abc import Iterator, Sequence

from audition.errors import Refusal
from audition.lsp.call import Call
from audition.lsp.candidates import is_acceptable
from audition.lsp.extension import DiffView, Remark
from audition.model.run import Candidate, Run
from audition.present import problems, questions, words
from audition.present.comparisons import against_current
from audition.present.escape import one_line, plain
from audition.python.changes.carry import carry
from audition.python.changes.conflict import Conflict
from audition.python.locate import Function, read_module
from audition.python.text import decode, encode, split_lines, with_lf

_WIDTH = 38  # what one side of a diff has in a small window
_LINE = re.compile(rf".{{1,{_WIDTH}}}(?:$|(?<=[ (,])|(?<=\))(?=\.))|.{{1,{_WIDTH}}}")  # code has few spaces to break at
_DIFFERENCES, _STEPS = 2, 6  # that the note shows


def diff_view(call: Call, run: Run, candidate: Candidate) -> DiffView:
    """Against the buffer as it is now, since that is what Accept would change."""
    (edit,) = candidate.edits
    path, found = edit.path, edit.before or b""
    before = call.document.text if call.document.located else decode(found, path)
    try:
        after = decode(carry(edit, encode(before, like=found)) or b"", path)
    except (Conflict, UnicodeEncodeError):
        raise Refusal(f"{candidate.id} no longer fits {path}, which has been edited since. Generate again.") from None
    functions = read_module(path, after).functions
    names = dict.fromkeys(target.name for target in (*run.targets, *candidate.impact.changed))
    changed = [functions[name] for name in names if name in functions]

    old, new = split_lines(with_lf(before)), split_lines(with_lf(after))
    old_line, line = _first_change(old, new, changed)
    old[old_line:old_line], note = _note(run, candidate, side=0), _note(run, candidate, side=1)
    new[line:line] = note
    return DiffView(
        name=call.document.path.name,
        title=f"{call.function.name if len(changed) <= 1 else call.document.path.name} ↔ {candidate.id}",
        before="".join(old),
        after="".join(new),
        line=line,
        height=len(note),
        remarks=[Remark(at + len(note) if at >= line else at, text) for at, text in _untested(candidate, changed)],
        acceptable=is_acceptable(candidate),
        argument=call.state.argument(run=run.id, candidate=candidate.id),
    )


def _first_change(old: Sequence[str], new: Sequence[str], functions: Sequence[Function]) -> tuple[int, int]:
    """Its line on each side. One in these functions comes before an added import."""
    opcodes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    changes = [(old_start, start, end) for kind, old_start, _, start, end in opcodes if kind != "equal"]
    within = (
        (old_start, start, end)
        for old_start, start, end in changes
        if any(start <= function.end and function.start < max(end, start + 1) for function in functions)
    )
    first = min((function.start for function in functions), default=0)
    return next(within, changes[0] if changes else (first, first, first))[:2]


def _note(run: Run, candidate: Candidate, side: int) -> list[str]:
    """Both sides get one, each with its own outcomes, so that the editor marks where those differ.

    It is made of lines, since whatever an editor can draw beside the code is cut off at the edge of a narrow pane.
    """
    said = [problems.short_reason(candidate.outcome)]
    differences = run.differences_of(candidate)
    for found in differences[:_DIFFERENCES]:
        steps = plain(found.call).splitlines()
        result = against_current(run, candidate, found).sides[side].result.brief(3 * _WIDTH)
        if len(steps) > _STEPS:
            said.append("…")
        said += [*steps[-_STEPS:], f"  {questions.gives(result)}"]
    if len(differences) > _DIFFERENCES:
        said.append(f"The results show {len(differences) - _DIFFERENCES} more.")
    if candidate.passed and candidate.outcome and candidate.outcome.untested:
        said.append("No test ran what is underlined.")
    heading = f"{candidate.id} {words.result_of(candidate)}{', but differs:' if differences else ''}"
    lines = []
    for text in said:
        for place, part in enumerate(_LINE.findall(one_line(text))):
            lines.append(f"  {part.rstrip()}" if place else part.rstrip())
    return [f"#┌ {heading}\n", *(f"#│ {part}\n" for part in lines), "#└ Audition's note, not part of the code\n"]


def _untested(candidate: Candidate, functions: Sequence[Function]) -> Iterator[tuple[int, str]]:
    untested = candidate.outcome.untested if candidate.outcome and candidate.passed else ()
    lines = {f.start + place: line.strip() for f in functions for place, line in enumerate(f.text.splitlines())}
    for number, line in lines.items():
        if line in untested:  # an outcome names statements by their text, which may occur twice
            is_certain = list(lines.values()).count(line) <= untested.count(line)
            yield number, "no test ran this" if is_certain else "no test ran one of these"
