"""The commands that only show something: in the extension's own views, or else in a file that the editor opens."""

from collections.abc import Iterator

from msgspec.structs import replace

from audition.errors import Refusal
from audition.folders import cache_folder
from audition.lsp import extension
from audition.lsp.call import Call
from audition.lsp.candidates import is_acceptable
from audition.lsp.client import Client
from audition.lsp.diffs import diff_view
from audition.lsp.extension import HoverView, PageView, TextView
from audition.lsp.pages import View
from audition.model.run import Candidate, Run
from audition.present import problems, questions, records, reviews, words
from audition.present.diff import annotated, test_output
from audition.present.escape import one_line, plain
from audition.present.formats import markdown
from audition.python.text import fenced


def page(call: Call) -> None:
    client, state, view = call.session.client, call.state, View.of(call)
    run = call.run if call.argument.run or not (view.failure or state.task) else view.run
    if client.is_extension:
        function = state.name or call.argument.function
        client.protocol.notify(extension.SHOW, PageView(call.argument.uri, function, state.is_review))
        return
    shown, failures = view.page(), ""
    if state.is_review:
        how_to_go_on = "Answer or commit with the code actions on a function."
        failures = "\n\n".join(filter(None, map(test_output, run.candidates))) if run else ""
    else:
        how_to_go_on = f"Go on with the code actions on `{state.name}`."
    text = markdown.document(replace(shown, advice=f"{shown.advice} {how_to_go_on}"))
    show(client, text_view(f"{run.id if run else 'failure'}.md", text, failures and fenced(failures, "text")))


def review(call: Call) -> None:
    """One command shows a review's page, a change's diff, or the hover at a line."""
    client, argument = call.session.client, call.argument
    if argument.candidate:
        diff(call)
    elif client.is_extension and argument.line is not None:
        client.protocol.notify(extension.SHOW, HoverView(argument.uri, argument.line, 0))
    else:
        page(call)


def diff(call: Call) -> None:
    shown, candidate = call.run, call.candidate_to_show
    if not candidate.edits:
        output(call)
    elif call.session.client.is_extension and len(candidate.edits) == 1 and not shown.is_review:
        call.session.client.protocol.notify(extension.SHOW, diff_view(call, shown, candidate))
    else:
        heading = "\n".join(f"# {one_line(line)}" for line in _findings(shown, candidate))
        view = text_view(f"{shown.id}-{candidate.id}.diff", heading, annotated(candidate), test_output(candidate))
        if not shown.is_review:  # the buttons in its title bar act on a function
            view.acceptable = is_acceptable(candidate)
            view.argument = call.state.argument(run=shown.id, candidate=candidate.id)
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
    title = reviews.heading(shown) if shown.is_review else words.title(shown)
    yield f"{title}, {candidate.id}: {words.result_of(candidate)}"
    yield from filter(None, [problems.reason(candidate.outcome)])
    yield from (f"dropped from its reply: {words.dropped(part)}" for part in candidate.dropped)
    yield from map(questions.difference, shown.differences_of(candidate))


def _untested(candidate: Candidate) -> tuple[str, ...]:
    return candidate.outcome.untested if candidate.outcome and candidate.passed else ()


def text_view(name: str, *sections: str) -> TextView:
    return TextView(name, plain("\n\n".join(section.rstrip("\n") for section in sections if section)) + "\n")


def show(client: Client, view: TextView) -> None:
    if client.is_extension:
        client.protocol.notify(extension.SHOW, view)
        return
    file = cache_folder("views") / view.name
    file.unlink(missing_ok=True)
    file.write_text(view.text, encoding="utf-8")
    file.chmod(0o400)  # so that the editor warns against typing in it
    client.open(file)
