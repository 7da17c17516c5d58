"""The commands that deal in records: `verify`, `record`, `status` and `sync`."""

import functools
from argparse import Namespace

import msgspec

from audition.cli import inputs
from audition.errors import Refusal
from audition.present import problems
from audition.present import records as wording
from audition.present.escape import one_line
from audition.present.terminal import print_json, say, warn
from audition.present.words import counted
from audition.service.records import status as standing
from audition.service.records import sync as syncing
from audition.service.records import verify as verifying
from audition.service.records.verify import Status


async def verify(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    settings_for = functools.partial(inputs.settings_with_warnings_shown, checkout, arguments=arguments)
    verified = await verifying.verify(checkout, arguments.revisions, settings_for if arguments.rerun else None)
    in_range = verifying.is_range(arguments.revisions)
    lacking = await verifying.lacking_a_record(checkout, verified) if arguments.require else []
    warn(*(f"{commit[:7]} changes Python code, and has no record." for commit in lacking))
    if arguments.json:
        print_json({"commits": [{"commit": c.commit, "status": c.status, "reason": _reason(c)} for c in verified]})
    elif arguments.markdown:
        say(wording.review_markdown(verified, lacking))
    else:
        for commit in verified:
            say(f"{commit.commit[:7]}  {commit.status:8}  {one_line(commit.subject)}")
            for finding in commit.findings or ([] if in_range else [verifying.RecordFinding(Status.NONE)]):
                about = f"{wording.about(finding.record)}, {wording.tests(finding.record)}: " if finding.record else ""
                why = problems.said(finding.problem) if finding.problem else wording.MEANINGS[finding.status]
                say(f"         {one_line(about + why, 600)}")
    good = {Status.VERIFIED, *([] if arguments.strict else [Status.REBASED]), *([Status.NONE] if in_range else [])}
    return 0 if all(commit.status in good for commit in verified) and not lacking else 1


def _reason(commit: verifying.Verification) -> str | None:
    return next((problems.said(finding.problem) for finding in commit.findings if finding.problem), None)


async def record(arguments: Namespace) -> int:
    verified = await verifying.verify(await inputs.checkout_at(), arguments.revision, None)
    found = [(finding.status, finding.record) for commit in verified for finding in commit.findings if finding.record]
    if not found:
        why = wording.MEANINGS[verified[0].status if verified else Status.NONE]
        raise Refusal(f"There is no record to show for {arguments.revision}: {why}.")
    if arguments.json:
        print_json({"records": [msgspec.to_builtins(statement) for _, statement in found]})
        return 0
    for place, (state, statement) in enumerate(found):
        facts = (("Status", f"{state}: {wording.MEANINGS[state]}"), *wording.facts(statement))
        say(*([""] if place else []), *(f"{one_line(label):13} {one_line(text, 600)}" for label, text in facts))
    return 0


async def status(arguments: Namespace) -> int:
    found = await standing.status(await inputs.checkout_at())
    if arguments.json:
        print_json({"functions": [{"target": str(e.target), "state": e.standing, "changed": e.changed} for e in found]})
    else:
        for evidence in found:
            detail, files = wording.standing(evidence), ", ".join(evidence.changed)
            if files:
                detail = f"{detail} to {files}" if evidence.is_as_accepted else f"changed: {files}"
            say(f"{evidence.standing:8} {one_line(str(evidence.target))}  {one_line(detail)}")
        if not found:
            say("No function here has a record. In a new clone, fetch them with `audition sync`.")
    return int(arguments.check and any(evidence.standing is not standing.Standing.CURRENT for evidence in found))


async def sync(arguments: Namespace) -> int:
    remote, received, sent = await syncing.sync(await inputs.checkout_at(), arguments.remote, not arguments.no_push)
    if arguments.json:
        print_json({"received": received, "sent": sent})
    else:
        say(f"Received {counted(received, 'record')} from {remote}, and sent {sent}.")
    return 0
