"""The commands that only show something: in the extension's own views, or else in a file that the editor opens."""

from collections.abc import Iterator

from lsprotocol import types

from audition.errors import InvalidReply, Refusal
from audition.folders import cache_folder
from audition.lsp import extension
from audition.lsp.call import Call, argument_for
from audition.lsp.documents import label_of
from audition.lsp.extension import DiffView, HoverView, Remark, TextView
from audition.lsp.offers import result_of
from audition.lsp.session import Session
from audition.model.run import Candidate, Run
from audition.platform.files import write_whole
from audition.present import questions, records, words
from audition.present.diff import annotated, test_output
from audition.present.escape import one_line, plain
from audition.present.hover import hover
from audition.python.locate import Function, read_module
from audition.python.splice import splice


def run(call: Call) -> None:
    editor, shown = call.session.editor, call.run
    if editor.is_extension:
        label = label_of(call.function)
        editor.protocol.notify(extension.SHOW, HoverView(call.document.uri, label.line, editor.column(label.before)))
    else:
        _show(call.session, f"{shown.id}.md", hover(shown))


def diff(call: Call) -> None:
    shown, candidate = call.run, call.candidate
    if candidate.change is None:
        output(call)
    elif call.session.editor.is_extension:
        call.session.editor.protocol.notify(extension.SHOW, _diff_view(call, shown, candidate))
    else:
        heading = "\n".join(f"# {one_line(line)}" for line in _findings(shown, candidate))
        _show(
            call.session,
            f"{shown.id}-{candidate.id}.diff",
            heading,
            annotated(shown, candidate),
            test_output(candidate),
        )


def output(call: Call) -> None:
    shown, candidate = call.run, call.candidate
    reply = f"The model's reply:\n\n{candidate.reply.text}" if candidate.reply.text and not candidate.change else ""
    findings = "\n".join((*_findings(shown, candidate), *(f"no test ran: {line}" for line in _untested(candidate))))
    _show(call.session, f"{shown.id}-{candidate.id}.log", findings, test_output(candidate), reply)


def record(call: Call) -> None:
    if (evidence := call.session.board.evidence_for(call.document, call.function)) is None:
        raise Refusal(f"{call.function.name} has no record. Accept a candidate, or recheck it.")
    facts = "\n".join(f"{label:<13} {one_line(text)}" for label, text in records.facts(evidence.note.record))
    changed = f"Changed since: {', '.join(evidence.changed)}" if evidence.changed else ""
    _show(call.session, f"record-{evidence.note.commit[:7]}.txt", records.standing(evidence), facts, changed)


def _findings(shown: Run, candidate: Candidate) -> Iterator[str]:
    yield f"{shown.target}, {candidate.id}: {result_of(candidate)}"
    if candidate.outcome and candidate.outcome.reason:
        yield candidate.outcome.reason
    yield from map(questions.difference, questions.differences(shown, candidate))


def _untested(candidate: Candidate) -> tuple[str, ...]:
    return candidate.outcome.untested if candidate.outcome and candidate.passed else ()


def _diff_view(call: Call, shown: Run, candidate: Candidate) -> DiffView:
    """Against the buffer as it is now, since that is what Accept would change."""
    assert candidate.change
    module = call.document.module or read_module(shown.target.path, shown.module)
    try:
        after = splice(module, module.named(call.function.name), candidate.change)
    except InvalidReply as why:
        raise Refusal(f"{candidate.id} no longer fits {shown.target.path}: {why}. Generate again.") from None
    function = read_module(shown.target.path, after).named(call.function.name)
    return DiffView(
        name=call.document.path.name,
        title=f"{call.function.name} ↔ {candidate.id} ({result_of(candidate)})",
        before=module.text,
        after=after,
        line=function.start,
        remarks=list(_remarks(shown, candidate, function)),
        acceptable=candidate.passed and not candidate.unchanged,
        argument=argument_for(call.slot, run=shown.id, candidate=candidate.id),
    )


def _remarks(shown: Run, candidate: Candidate, function: Function) -> Iterator[Remark]:
    said = [words.short_reason(candidate.outcome), *map(questions.difference, questions.differences(shown, candidate))]
    if first := next(filter(None, said), None):
        yield Remark(label_of(function).line, one_line(first.replace("`", ""), 120))
    lines, untested = [line.strip() for line in function.text.split("\n")], _untested(candidate)
    for place, line in enumerate(lines):
        if line in untested:  # an outcome names statements by their text, which may occur twice
            is_certain = lines.count(line) <= untested.count(line)
            yield Remark(function.start + place, "no test ran this" if is_certain else "no test ran one of these")


def _show(session: Session, name: str, *sections: str) -> None:
    editor, text = session.editor, plain("\n\n".join(section.rstrip("\n") for section in sections if section)) + "\n"
    if editor.is_extension:
        editor.protocol.notify(extension.SHOW, TextView(name, text))
        return
    file = cache_folder("views") / name
    write_whole(file, text.encode())
    if editor.supports("window.show_document.support"):
        editor.window_show_document(types.ShowDocumentParams(file.as_uri(), take_focus=True))
    else:
        editor.tell(f"Open {file}")
