"""The commands that only show something: in the extension's own views, or else in a file that the editor opens."""

from collections.abc import Iterator

from msgspec.structs import replace

from audition.errors import Refusal
from audition.folders import cache_folder
from audition.lsp import extension
from audition.lsp.call import Call, argument_for
from audition.lsp.candidates import is_acceptable
from audition.lsp.client import Client
from audition.lsp.diffs import diff_view
from audition.lsp.extension import PageView, TextView
from audition.lsp.pages import FunctionView
from audition.model.run import Candidate, Run
from audition.present import problems, questions, records, words
from audition.present.diff import annotated, test_output
from audition.present.escape import one_line, plain
from audition.present.formats import markdown
from audition.present.page import Page
from audition.python.text import fenced


def run(call: Call) -> None:
    client, name = call.session.client, call.function.name
    view = FunctionView.of(call.session.editor_state, call.document, call.function)
    shown = call.run if call.argument.run or not (view.failure or view.state.task) else view.run
    if client.is_extension:
        client.protocol.notify(extension.SHOW, PageView(call.document.uri, name))
    else:
        as_document(client, shown.id if shown else "failure", view.page(), f"Go on with the code actions on `{name}`.")


def diff(call: Call) -> None:
    shown, candidate = call.run, call.candidate_to_show
    if not candidate.edits:
        output(call)
    elif call.session.client.is_extension and len(candidate.edits) == 1:
        call.session.client.protocol.notify(extension.SHOW, diff_view(call, shown, candidate))
    else:
        heading = "\n".join(f"# {one_line(line)}" for line in _findings(shown, candidate))
        view = text_view(f"{shown.id}-{candidate.id}.diff", heading, annotated(candidate), test_output(candidate))
        view.acceptable = is_acceptable(candidate)
        view.argument = argument_for(call.state, run=shown.id, candidate=candidate.id)
        show(call.session.client, view)


def output(call: Call) -> None:
    shown, candidate = call.run, call.candidate_to_show
    text = candidate.origin.reply.text
    reply = f"The model's reply:\n\n{text}" if text and not candidate.edits else ""
    findings = "\n".join((*_findings(shown, candidate), *(f"no test ran: {line}" for line in _untested(candidate))))
    show(call.session.client, text_view(f"{shown.id}-{candidate.id}.log", findings, test_output(candidate), reply))


def record(call: Call) -> None:
    if (evidence := call.session.editor_state.evidence_for(call.document, call.function)) is None:
        raise Refusal(f"{call.function.name} has no record. Accept a candidate, or recheck it.")
    facts = "\n".join(f"{label:<13} {one_line(text)}" for label, text in records.facts(evidence.note.record))
    changed = f"Changed since: {', '.join(evidence.changed)}" if evidence.changed else ""
    name = f"record-{evidence.note.commit[:7]}.txt"
    show(call.session.client, text_view(name, records.standing(evidence), facts, changed))


def _findings(shown: Run, candidate: Candidate) -> Iterator[str]:
    yield f"{words.title(shown)}, {candidate.id}: {words.result_of(candidate)}"
    yield from filter(None, [problems.reason(candidate.outcome)])
    yield from (f"dropped from its reply: {words.dropped(part)}" for part in candidate.dropped)
    yield from map(questions.difference, questions.differences(shown, candidate))


def _untested(candidate: Candidate) -> tuple[str, ...]:
    return candidate.outcome.untested if candidate.outcome and candidate.passed else ()


def text_view(name: str, *sections: str) -> TextView:
    return TextView(name, plain("\n\n".join(section.rstrip("\n") for section in sections if section)) + "\n")


def as_document(client: Client, name: str, page: Page, how_to_go_on: str, output: str = "") -> None:
    """For an editor that has no panel."""
    text = markdown.document(replace(page, advice=f"{page.advice} {how_to_go_on}"))
    show(client, text_view(f"{name}.md", text, output and fenced(output, "text")))


def show(client: Client, view: TextView) -> None:
    if client.is_extension:
        client.protocol.notify(extension.SHOW, view)
        return
    file = cache_folder("views") / view.name
    file.unlink(missing_ok=True)
    file.write_text(view.text, encoding="utf-8")
    file.chmod(0o400)  # so that the editor warns against typing in it
    client.open(file)
