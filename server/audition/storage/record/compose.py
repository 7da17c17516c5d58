"""A run, as the parts of a record."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import msgspec

from audition.model import digest
from audition.model.agreement import Answer, Difference
from audition.model.checks import Outcome, Verdict
from audition.model.review import TestChange
from audition.model.run import Candidate, Run
from audition.storage.record.statement import (
    Action,
    AgentAction,
    EarlierRun,
    Generation,
    RecordedAttempt,
    RecordedChoice,
    RecordedDifference,
    RecordedFlaw,
    RecordedStrength,
    RecordedTestChange,
)


def choice(run: Run, accepted: str, rule: str, reformatted: bool) -> RecordedChoice:
    groups, inputs = (run.agreement.groups, run.agreement.inputs) if run.agreement else ({}, 0)
    return RecordedChoice(accepted, run.recommended, rule, groups, inputs, reformatted)


def generation(run: Run) -> Generation:
    return Generation(
        run=run.id,
        started=run.started,
        snapshot=run.tree,
        provider=run.provider,
        samples=run.n,
        instruction=run.instruction,
        prompt=digest(msgspec.json.encode(run.prompt.messages)) if run.prompt else None,
        context=run.prompt.context if run.prompt else {},
        failed_confirmations=run.refused,
        scope=run.scope.value,
    )


def attempts(run: Run) -> tuple[RecordedAttempt, ...]:
    return tuple(map(_attempt, run.candidates))


def earlier_runs(runs: Sequence[Run]) -> tuple[EarlierRun, ...]:
    return tuple(EarlierRun(generation(run), attempts(run)) for run in runs)


def actions(
    run: Run, earlier: Sequence[Run], chosen: str, included: Sequence[str], chooser: str | None
) -> tuple[tuple[Action, ...], tuple[AgentAction, ...]]:
    """What a person did, and what coding agents did. `chooser` is the agent that accepts, if one does."""
    choosing = [Action("included a file", path) for path in included]
    choosing += [Action(f"chose {'the recommended' if chosen == run.recommended else 'another'} candidate", chosen)]
    refining = (c for c in run.candidates if c.origin.words)
    done: list[tuple[str | None, Action]] = [
        *((run.request.agent, action) for action in _requested(run, earlier)),
        *((answer.agent, _answered(answer)) for answer in run.answers),
        *((c.origin.agent, Action(f"refined {c.origin.parent} into {c.id}", c.origin.words or "")) for c in refining),
        *((chooser, action) for action in choosing),
    ]
    by_agents = (AgentAction(agent, action.did, action.what) for agent, action in done if agent)
    return tuple(action for agent, action in done if not agent), tuple(by_agents)


def _requested(run: Run, earlier: Sequence[Run]) -> Iterator[Action]:
    if instruction := run.instruction:
        changed = earlier and earlier[-1].instruction != instruction
        yield Action("changed the instruction" if changed else "gave an instruction", instruction)
    yield from (Action("gave an example", example) for example in run.request.examples)
    yield from (Action("excluded", test) for test in run.request.excluded)
    yield from (Action("required", test) for test in run.request.must_pass)


def differences(found: Sequence[Difference]) -> tuple[RecordedDifference, ...]:
    return tuple(
        RecordedDifference(
            function=str(difference.function or ""),
            call=difference.call,
            before=difference.current,
            after=difference.candidate,
            shown_by=difference.shown_by,
            kind=difference.kind.value,
            cause=str(difference.cause) if difference.cause else None,
            waived=difference.is_waived,
        )
        for difference in found
    )


def test_changes(changes: Sequence[TestChange]) -> tuple[RecordedTestChange, ...]:
    return tuple(RecordedTestChange(change.test, change.change, change.as_it_was.value) for change in changes)


def strength(candidate: Candidate) -> RecordedStrength | None:
    if (found := candidate.strength) is None or not (found.mutants.made or found.flaws):
        return None
    flaws = (RecordedFlaw(f.kind.value, str(f.function), f.code, f.mutant, f.is_waived) for f in found.flaws)
    count = found.mutants
    return RecordedStrength(count.made, count.tried, count.noticed, count.missed, tuple(flaws))


def _answered(answer: Answer) -> Action:
    did = {
        "group": "answered a question",
        "neither": "answered that no candidate was right",
        "any": "answered that a difference does not matter",
        "example": "approved an example",
    }[answer.kind]
    return Action(did, f"{answer.call}: {answer.result}" if answer.result else answer.call)


def _attempt(candidate: Candidate) -> RecordedAttempt:
    outcome, reply = candidate.outcome or Outcome(Verdict.ERROR), candidate.origin.reply
    source = candidate.review.source if candidate.review else None
    return RecordedAttempt(
        id=candidate.id,
        verdict=outcome.verdict.value,
        rejected_by=outcome.check,
        passed=outcome.passed,
        total=outcome.total,
        sha256=digest(candidate.texts[0]) if candidate.texts else None,
        reply=digest(reply.text),
        parent=candidate.origin.parent,
        model=reply.model,
        settings=reply.sent,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        source=PurePath(source).name if source and source.startswith(("/", ".")) else source,
    )
