"""What each version makes of a call that a model proposed: its result, and what it changes."""

import ast
from collections.abc import Iterator, Sequence

from audition.behaviour import findings
from audition.behaviour import steps as program
from audition.behaviour.differences import is_steady, kind_of
from audition.behaviour.frames import Frame
from audition.behaviour.partings import Parting, partings
from audition.behaviour.search.calling import variable_for
from audition.behaviour.search.processes import Processes
from audition.behaviour.search.seeds import Seeds
from audition.behaviour.search.witnesses import is_handled
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import HANGS, Attempt, Batch, Outcome
from audition.model.agreement import Check, Finding, Result, Trial

_SECONDS = 0.5
_MISTAKES = ("raises NameError", "raises TypeError", "raises AttributeError", "raises ImportError")


async def evaluate(processes: Processes, seeds: Seeds, calls: Sequence[str]) -> list[Finding]:
    """These versions are untested, so one that hangs, varies or is plainly broken is just left out."""
    found = []
    for call in calls:
        trial = Trial(_with_variables(call), next(way.home for way in seeds.of_code(call) if not way.in_test))
        attempts = [
            Attempt(
                steps=steps,
                home=trial.home,
                in_test=False,
                is_invented=True,
                mutant=0,
                seed=seed,
                seconds=_SECONDS,
            )
            for steps in (trial.steps[:-1], trial.steps)
            for seed in (0, 1)
        ]
        batch = Batch(
            attempts=attempts,
            readers=seeds.readers,
            variables={},
            seconds=60,
            is_isolated=True,
            tears_down=False,
            focus=None,
        )
        by_version = zip(*await processes.run(batch), strict=True)
        outcomes = {
            place: [seen["outcome"] for seen in runs if seen] for place, runs in enumerate(by_version) if all(runs)
        }
        results: dict[tuple[str, Check], list[int]] = {}
        for place, (*before, first, second) in outcomes.items():
            if stated := _stated(call, trial, before, [first, second], seeds.frame_for(trial, trial.steps)):
                results.setdefault(stated, []).append(place)
        found += [
            Finding(call, tuple(Result(text, tuple(places), check) for (text, check), places in results.items()))
        ] * bool(results)
    return found


def _with_variables(call: str) -> Steps:
    """The call, after steps that put its object and whichever arguments it could change into variables."""
    node, steps = program.freshly_parsed(call), list[str]()

    def bound(value: ast.expr, name: str) -> ast.expr:
        if not isinstance(value, ast.List | ast.Dict | ast.Set | ast.Call):
            return value
        name = variable_for(ast.unparse(value)) if isinstance(value, ast.Call) else name
        name += "_" * sum(step.startswith(name) for step in steps)
        steps.append(f"{name} = {ast.unparse(value)}")
        return ast.Name(name)

    match node:
        case ast.Expr(ast.Call(callee, arguments, keywords)):
            if isinstance(callee, ast.Attribute):
                callee.value = bound(callee.value, "subject")
            arguments[:] = [bound(argument, "items") for argument in arguments]
            for keyword in keywords:
                keyword.value = bound(keyword.value, keyword.arg or "options")
    return (*steps, ast.unparse(node))


def _stated(
    as_proposed: str, trial: Trial, before: Sequence[Outcome], after: Sequence[Outcome], frame: Frame
) -> tuple[str, Check] | None:
    """One version's behaviour in words, and as a test."""
    *set_up, call = trial.steps
    result = [outcome.get(str(len(set_up)), HANGS) for outcome in after]
    is_broken = kind_of(result[0]) in _MISTAKES and not is_handled(result[0])
    if is_broken or not is_steady(result) or any(after[0][str(number)] is not None for number in range(len(set_up))):
        return None
    changes = [(found.call, found.results[1]) for found in _changes(before, after, frame)]
    if not changes:  # then the variables are only clutter
        set_up, call = [], as_proposed
    returned = findings.finding([call], Parting("", (), (), (result,), (0,)), frame).results
    is_silent = bool(changes) and result[0] is None
    checks = [
        *([] if is_silent else [own.check for own in returned[:1]] or [None]),
        *(change.check for _, change in changes),
    ]
    if not all(checks):
        return None
    body = "\n".join((*set_up, *[call] * is_silent, *(check.body for check in checks if check)))
    imports = tuple(sorted({line for check in checks if check for line in check.imports}))
    said = [returned[0].shown, *(f"leaving {code} as {change.shown}" for code, change in changes)]
    return ", ".join(said), Check(body, imports)


def _changes(before: Sequence[Outcome], after: Sequence[Outcome], frame: Frame) -> Iterator[Finding]:
    """For each variable that the call changed, a finding whose second result is what it holds afterwards."""
    for name in filter(str.isidentifier, before[0]):
        for parting in partings([[{name: own.get(name)} for own in runs] for runs in (before, after)], has_base=False):
            if len(set(parting.sides) - {None}) == 2 and not kind_of(before[0][name]).endswith("iterator"):
                yield findings.finding([name], parting, frame)
