"""`audition recheck`."""

import functools
from argparse import Namespace

from msgspec.structs import replace

from audition.cli import inputs
from audition.errors import Refusal
from audition.model.checks import Verdict
from audition.model.code import Target
from audition.model.run import Request
from audition.present import problems, reviews
from audition.present.document import function_document, outcome_document
from audition.present.terminal import print_json, say
from audition.present.words import score
from audition.service.checkout import Checkout
from audition.service.records import recheck as rechecking
from audition.service.records.recheck import Rechecked


async def recheck(arguments: Namespace) -> int:
    if arguments.all:
        return await _recheck_all(arguments)
    checkout, target = await inputs.locate_one(arguments.target)
    settings = inputs.settings_with_warnings_shown(checkout, target.path, arguments)
    rechecked = await rechecking.recheck(checkout, target, _request(checkout, arguments), settings, arguments.strict)
    if arguments.json:
        print_json(_document(target, rechecked))
    else:
        _say(target, rechecked)
    return int(not _is_renewed(rechecked))


async def _recheck_all(arguments: Namespace) -> int:
    checkout, found = await inputs.checkout_at(), {}
    if _request(checkout, arguments) != Request():
        raise Refusal("With --all, each function keeps its own examples and tests. To change those, recheck it alone.")
    settings_for = functools.partial(inputs.settings_with_warnings_shown, checkout, arguments=arguments)
    async for target, rechecked in rechecking.recheck_all(checkout, settings_for, arguments.strict):
        found[target] = rechecked
        if not arguments.json:
            _say(target, rechecked)
    if arguments.json:
        print_json({"functions": [_document(target, rechecked) for target, rechecked in found.items()]})
    elif not found:
        say("Every recorded function is current.")
    return int(not all(map(_is_renewed, found.values())))


def _request(checkout: Checkout, arguments: Namespace) -> Request:
    """Without who asks, which a recheck does not record: an empty request stands for the last record's."""
    return replace(inputs.request_from(checkout, arguments), agent=None)


def _is_renewed(rechecked: Rechecked) -> bool:
    return rechecked.is_recorded and rechecked.outcome.verdict is Verdict.PASSED


def _document(target: Target, rechecked: Rechecked) -> dict[str, object]:
    compared = function_document(rechecked.compared, rechecked.differences) if rechecked.compared else {}
    return {
        "target": str(target),
        **outcome_document(rechecked.outcome),
        "recorded": rechecked.is_recorded,
        **{name: compared.get(name, absent) for name, absent in (("behaviour", None), ("differences", []))},
    }


def _say(target: Target, rechecked: Rechecked) -> None:
    outcome, kept = rechecked.outcome, "Recorded on HEAD" if rechecked.is_recorded else "Not recorded"
    result = (
        "was not checked" if outcome.verdict is Verdict.ERROR else f"{outcome.verdict}, {score(outcome)} tests. {kept}"
    )
    compared = reviews.since_its_record(rechecked.compared, rechecked.differences) if rechecked.compared else []
    say(f"{target} {result}.", *filter(None, [problems.reason(outcome)]), *compared)
