"""A run as the JSON that scripts rely on. Fields may be added here, and never removed or renamed."""

from collections.abc import Sequence

from msgspec.structs import asdict

from audition.model import estimates
from audition.model.agreement import Agreement, Difference, Tried
from audition.model.checks import Outcome, Selection, Verdict
from audition.model.code import Impact, Target
from audition.model.review import ReviewedFunction
from audition.model.run import Candidate, Run
from audition.model.strength import FlawKind, Strength
from audition.present import diff, problems, reviews, unreached, words
from audition.present.hints import hints


def run_document(run: Run) -> dict[str, object]:
    selection, agreement = run.selection or Selection(()), run.agreement or Agreement({}, 0)
    ran = (result.test for candidate in run.passing if candidate.outcome for result in candidate.outcome.results)
    changed = (function.target for c in run.candidates if c.review for function in c.review.functions)
    targets = list(map(str, dict.fromkeys((*run.targets, *changed))))
    return {
        "run": run.id,
        "target": next(iter(targets), None),
        "targets": targets,
        "scope": run.scope,
        "state": run.state,
        "parent": run.parent,
        "answers": [{"kind": answer.kind, "call": answer.call, "result": answer.result} for answer in run.answers],
        "tests": list(dict.fromkeys((*selection.tests, *ran))),
        "selection": {
            "collected": selection.collected,
            "unprobed": selection.unprobed,
            "excluded": selection.excluded,
            "set_aside": {test: problems.said(why) for test, why in selection.set_aside.items()},
        },
        "sandbox": run.environment.sandbox if run.environment else None,
        "current": outcome_document(run.current) if run.current else None,
        "candidates": [_candidate(run, candidate) for candidate in run.candidates],
        "recommended": run.recommended,
        "disagreements": [
            {
                "id": found.id,
                "call": found.call,
                "results": found.results,
                "current": found.current,
                "legend": found.legend,
            }
            for found in agreement.disagreements
        ],
        "agreement": {
            "groups": agreement.groups,
            "inputs": agreement.inputs,
            "calls": agreement.calls,
            "obstacle": agreement.obstacle,
            "limits": agreement.limits,
            "gaps": [*agreement.gaps, *unreached.in_run(agreement)],
        },
        "hints": hints(run),
        **({"base": run.baseline.commit} if run.baseline else {"stats": _stats(run)}),
    }


def candidate_document(run: Run, name: str) -> dict[str, object]:
    if name == "c0" and not run.baseline:
        return {**run_document(run), "candidate": {"id": name, "source": run.original_text}}
    candidate = run.candidate(name)
    texts = {
        "reply": candidate.origin.reply.text,
        "diff": diff.unified(candidate),
        "output": diff.test_output(candidate),
    }
    return {**run_document(run), "candidate": {"id": name, **texts}}


def outcome_document(outcome: Outcome) -> dict[str, object]:
    return {
        "verdict": outcome.verdict,
        "passed": outcome.passed,
        "total": outcome.total,
        "reason": problems.reason(outcome),
    }


def difference_document(difference: Difference) -> dict[str, object]:
    return {
        "id": difference.id,
        "kind": difference.kind,
        "cause": str(difference.cause) if difference.cause else None,
        "open": difference.is_open,
        "shown_by": difference.shown_by,
        "waived": difference.is_waived,
        "call": difference.call,
        "current": difference.current,
        "candidate": difference.candidate,
        "legend": difference.legend,
        "asked_for": difference.is_asked_for,
    }


def function_document(function: ReviewedFunction, differences: Sequence[Difference]) -> dict[str, object]:
    return {
        "target": str(function.target),
        "line": function.line or None,
        "behaviour": function.behaviour,
        "inputs": function.inputs,
        "obstacle": reviews.obstacle(function),
        "limits": function.limits,
        "gaps": [*function.gaps, *unreached.as_gaps(unreached.in_function(function))],
        "unreached": unreached.documents(function.unreached),
        "shown_by": list(dict.fromkeys((*function.shown_by, *(t for found in differences for t in found.shown_by)))),
        "differences": list(map(difference_document, differences)),
        "untested": [statement.text for statement in function.untested],
    }


def _reviewed(run: Run, candidate: Candidate) -> dict[str, object]:
    if (review := candidate.review) is None:
        return {}
    return {
        "source": review.source,
        "clear": candidate in run.clear,
        "tests_in_question": run.tests_in_question(candidate),
        "extent": review.extent,
        "not_checked": [item.title for item in reviews.not_checked(candidate)],
        "unchanged": candidate.impact == Impact() and not review.left_out,
        "functions": [
            function_document(found, review.differences_in(found.target)) | _strength(candidate, found.target)
            for found in review.functions
        ],
        "idle_tests": [{"test": each.test, "line": each.line, "why": each.why} for each in review.idle_tests],
        "test_changes": [{"test": t.test, "change": t.change, "as_it_was": t.as_it_was} for t in review.test_changes],
    }


def _candidate(run: Run, candidate: Candidate) -> dict[str, object]:
    outcome, agreement = candidate.outcome or Outcome(Verdict.ERROR), run.agreement
    fixes, breaks = words.against_current(run, candidate) or (None, None)
    return {
        "id": candidate.id,
        **outcome_document(outcome),
        "group": agreement.group_of(candidate.id) if agreement else None,
        "parent": candidate.origin.parent,
        "model": candidate.origin.reply.model,
        "fixes": fixes,
        "breaks": breaks,
        "untested": outcome.untested,
        "unreached": unreached.documents(agreement.unreached.get(candidate.id, ()) if agreement else ()),
        "dropped": list(map(words.dropped, candidate.dropped)),
        "unchanged": candidate.unchanged,
        "differs_from_current": list(map(difference_document, run.differences_of(candidate))),
        "tried": [_tried(each) for each in candidate.tried if not each.is_from_intent],
        "on_intent": [_tried(each) for each in candidate.tried if each.is_from_intent],
        **_strength(candidate),
        **_reviewed(run, candidate),
    }


def _strength(candidate: Candidate, function: Target | None = None) -> dict[str, object]:
    """Of one function, or of them all."""
    strength = candidate.strength or Strength()
    count = strength.count_in(function)

    def listed(kind: FlawKind, *fields: str) -> list[dict[str, object]]:
        found = strength.open_flaws(kind, function)
        return [{name: getattr(flaw, name) for name in ("id", "line", "code", *fields)} for flaw in found]

    return {
        "crashes": listed(FlawKind.CRASH, "call", "result"),
        "idle_parameters": listed(FlawKind.IDLE_PARAMETER),
        "unnoticed": listed(FlawKind.UNNOTICED, "mutant", "call", "result", "mutant_result"),
        "mutants": asdict(count),
    }


def _tried(tried: Tried) -> dict[str, object]:
    return {"call": tried.call, "current": tried.current, "candidate": tried.candidate, "not_compared": tried.why_not}


def _stats(run: Run) -> dict[str, object]:
    samples = run.samples
    n, passed = len(samples), sum(candidate.passed for candidate in samples)
    draws = range(1, n + 1) if run.is_complete else ()
    return {
        "n": n,
        "passed": passed,
        "lost": sum(candidate.is_lost for candidate in samples),
        "pass_at_k": {str(k): estimates.pass_at_k(n, passed, k) for k in draws},
        "pass_hat_k": {str(k): estimates.pass_hat_k(n, passed, k) for k in draws},
        "distinct_texts": len({candidate.edits for candidate in samples if candidate.edits}),
        "distinct_programs": len({candidate.program for candidate in samples if candidate.program}),
        "input_tokens": sum(candidate.origin.reply.input_tokens for candidate in samples),
        "output_tokens": sum(candidate.origin.reply.output_tokens for candidate in samples),
    }
