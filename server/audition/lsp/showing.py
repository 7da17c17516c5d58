"""The commands that only show something: in the extension's own views, or else in a file that the editor opens."""

from collections.abc import Iterator

from lsprotocol import types

from audition.errors import Refusal
from audition.folders import cache_folder
from audition.lsp import extension
from audition.lsp.call import Call, argument_for
from audition.lsp.documents import label_of
from audition.lsp.extension import DiffView, HoverView, Remark, TextView
from audition.lsp.offers import result_of
from audition.lsp.session import Session
from audition.model.run import Candidate, Run
from audition.platform.files import write_whole
from audition.present import problems, questions, records, words
from audition.present.diff import annotated, test_output
from audition.present.escape import one_line, plain
from audition.present.hover import hover
from audition.python.changes.carry import carry
from audition.python.changes.conflict import Conflict
from audition.python.locate import Function, read_module
from audition.python.text import decode, encode


def run(call: Call) -> None:
    client, shown = call.session.client, call.run
    if client.is_extension:
        label = label_of(call.function)
        client.protocol.notify(extension.SHOW, HoverView(call.document.uri, label.line, client.column(label.before)))
    else:
        show(call.session, text_view(f"{shown.id}.md", hover(shown)))


def diff(call: Call) -> None:
    shown, candidate = call.run, call.candidate
    if not candidate.edits:
        output(call)
    elif call.session.client.is_extension and len(candidate.edits) == 1:
        call.session.client.protocol.notify(extension.SHOW, _diff_view(call, shown, candidate))
    else:
        heading = "\n".join(f"# {one_line(line)}" for line in _findings(shown, candidate))
        view = text_view(f"{shown.id}-{candidate.id}.diff", heading, annotated(candidate), test_output(candidate))
        view.acceptable = candidate.passed and not candidate.unchanged
        view.argument = argument_for(call.state, run=shown.id, candidate=candidate.id)
        show(call.session, view)


def output(call: Call) -> None:
    shown, candidate = call.run, call.candidate
    text = candidate.origin.reply.text
    reply = f"The model's reply:\n\n{text}" if text and not candidate.edits else ""
    findings = "\n".join((*_findings(shown, candidate), *(f"no test ran: {line}" for line in _untested(candidate))))
    show(call.session, text_view(f"{shown.id}-{candidate.id}.log", findings, test_output(candidate), reply))


def record(call: Call) -> None:
    if (evidence := call.session.editor_state.evidence_for(call.document, call.function)) is None:
        raise Refusal(f"{call.function.name} has no record. Accept a candidate, or recheck it.")
    facts = "\n".join(f"{label:<13} {one_line(text)}" for label, text in records.facts(evidence.note.record))
    changed = f"Changed since: {', '.join(evidence.changed)}" if evidence.changed else ""
    name = f"record-{evidence.note.commit[:7]}.txt"
    show(call.session, text_view(name, records.standing(evidence), facts, changed))


def _findings(shown: Run, candidate: Candidate) -> Iterator[str]:
    yield f"{words.title(shown)}, {candidate.id}: {result_of(candidate)}"
    yield from filter(None, [problems.reason(candidate.outcome)])
    yield from (f"dropped from its reply: {words.dropped(part)}" for part in candidate.dropped)
    yield from map(questions.difference, questions.differences(shown, candidate))


def _untested(candidate: Candidate) -> tuple[str, ...]:
    return candidate.outcome.untested if candidate.outcome and candidate.passed else ()


def _diff_view(call: Call, shown: Run, candidate: Candidate) -> DiffView:
    """Against the buffer as it is now, since that is what Accept would change."""
    (edit,) = candidate.edits
    path, found = edit.path, edit.before or b""
    before = call.document.text if call.document.module else decode(found, path)
    try:
        after = decode(carry(edit, encode(before, like=found)) or b"", path)
    except (Conflict, UnicodeEncodeError):
        raise Refusal(f"{candidate.id} no longer fits {path}, which has been edited since. Generate again.") from None
    functions = read_module(path, after).functions
    changed = [
        functions[t.name] for t in dict.fromkeys((*shown.targets, *candidate.impact.changed)) if t.name in functions
    ]
    subject = call.function.name if len(changed) <= 1 else call.document.path.name
    return DiffView(
        name=call.document.path.name,
        title=f"{subject} ↔ {candidate.id} ({result_of(candidate)})",
        before=before,
        after=after,
        line=min((function.start for function in changed), default=0),
        remarks=list(_remarks(shown, candidate, changed)),
        acceptable=candidate.passed and not candidate.unchanged,
        argument=argument_for(call.state, run=shown.id, candidate=candidate.id),
    )


def _remarks(shown: Run, candidate: Candidate, functions: list[Function]) -> Iterator[Remark]:
    said = [
        problems.short_reason(candidate.outcome),
        *map(questions.difference, questions.differences(shown, candidate)),
    ]
    if functions and (first := next(filter(None, said), None)):
        yield Remark(label_of(functions[0]).line, one_line(first.replace("`", ""), 120))
    lines = {f.start + place: line.strip() for f in functions for place, line in enumerate(f.text.splitlines())}
    untested = _untested(candidate)
    for number, line in lines.items():
        if line in untested:  # an outcome names statements by their text, which may occur twice
            is_certain = list(lines.values()).count(line) <= untested.count(line)
            yield Remark(number, "no test ran this" if is_certain else "no test ran one of these")


def text_view(name: str, *sections: str) -> TextView:
    return TextView(name, plain("\n\n".join(section.rstrip("\n") for section in sections if section)) + "\n")


def show(session: Session, view: TextView) -> None:
    client = session.client
    if client.is_extension:
        client.protocol.notify(extension.SHOW, view)
        return
    file = cache_folder("views") / view.name
    write_whole(file, view.text.encode())
    if client.supports("window.show_document.support"):
        client.window_show_document(types.ShowDocumentParams(file.as_uri(), take_focus=True))
    else:
        client.tell(f"Open {file}")
