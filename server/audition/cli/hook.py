"""`audition hook`: note where an agent's turn begins, and when it stops, say what a review of the turn finds."""

import asyncio
import json
import sys
import traceback
from argparse import Namespace
from pathlib import Path

from audition.cli.hook_events import MAX_EVENT_BYTES, Event, Reply, parse_event
from audition.present.escape import one_line, plain
from audition.present.problems import explain
from audition.present.terminal import warn
from audition.repo import turns
from audition.repo.git import Repository
from audition.repo.reflog import Work
from audition.repo.turns import Frozen
from audition.service.stops.turn import Turn, is_first_stop, latest_prompt

_SECONDS = 540  # agents give a hook 600
_NOT_REVIEWED = "Audition has not reviewed this turn."


async def hook(_: Namespace) -> int:
    """Always 0. To these agents 2 means "do not stop", and any other code is a failure of the user's turn."""
    if sys.stdin.isatty():
        warn("A coding agent runs this, with its event on stdin. To set that up: audition setup AGENT")
        return 0
    event, reply, deadline = Event(), Reply(), asyncio.get_running_loop().time() + _SECONDS
    try:
        event = parse_event(sys.stdin.buffer.read(MAX_EVENT_BYTES + 1))
        for repo in await _repositories(event):
            if (turn := await Turn.recall(repo, event.session)) is None:
                if event.is_stop and is_first_stop(repo, event.session):
                    reply.to_user.append(f"{_NOT_REVIEWED} {repo.root} has no commit to compare with.")
            elif event.is_start:
                await turn.begin(event.is_prompt, event.prompt or "")
            else:
                await _stop(turn, event, reply, deadline)
                turn.keep(is_at_work=event.work_goes_on)  # only now: a hook that is killed leaves the turn open
    except Exception as error:
        failed = "Audition could not note where this turn begins." if event.is_start else _NOT_REVIEWED
        reply.to_user.append(f"{failed} {_cause(error)}")
    warn(*reply.to_user)
    if document := reply.document(event):
        print(json.dumps(document))
    return 0


async def _repositories(event: Event) -> list[Repository]:
    """Those that the agent is in, and at a stop, the one that it began in. Other events concern none."""
    if not (event.is_start or event.is_stop):
        return []
    prompt = latest_prompt(event.session) if event.is_stop else None
    found = {}
    for name in dict.fromkeys((*event.folders, prompt.root) if prompt else event.folders):
        folder = Path(name).resolve()
        if any((parent / ".git").exists() for parent in (folder, *folder.parents)):  # it may well work outside any
            repo = await Repository.containing(folder)
            found[repo.root] = repo
    return list(found.values())


async def _stop(turn: Turn, event: Event, reply: Reply, deadline: float) -> None:
    if not event.was_sent_back:
        turn.keep(in_a_row=0)
    if turn.is_settled:
        return

    async def can_run(path: str, content: bytes) -> bool:
        from audition.service.stops import review  # which a turn that changed nothing does not wait for

        return await review.can_run(turn.repo.root, path, content)

    now, changed = await turns.freeze(turn.repo, turn.head), list[str]()
    try:
        base, changed, elsewhere = await turns.base_for(turn.repo, turn.memory.start, now, can_run)
        reply.to_user += map(_about_a_branch, elsewhere)
        if changed:
            async with asyncio.timeout_at(deadline):
                await _review(turn, base, now, event, reply)
        else:
            turn.conclude(now)
    except TimeoutError:  # the same work would take as long at every later stop
        turn.conclude(now)
        reply.to_user.append(f"{_NOT_REVIEWED} That takes longer than an agent waits. Run `audition review` yourself.")
    except Exception as error:  # the next stop tries again
        message = f"{_NOT_REVIEWED} {_cause(error)} No turn is reviewed until that is mended, and this is said once."
        if message not in turn.memory.told:
            turn.keep(told=turn.memory.told | {message})
            reply.to_user.append(message)
            if turn.can_be_sent_back and any(path in message for path in changed):  # it may have broken that file
                turn.keep(in_a_row=turn.memory.in_a_row + 1)
                reply.to_agent.append(message)


async def _review(turn: Turn, base: str, now: Frozen, event: Event, reply: Reply) -> None:
    # Imported only now, so that a turn which changed nothing does not wait for them.
    from audition.present import findings, tries
    from audition.service.checkout import Checkout
    from audition.service.stops.review import review_since

    checkout = await Checkout.open(turn.repo.root)
    reply.to_user += checkout.notices
    run = await review_since(checkout, base, turn.memory.request)
    found = findings.findings(run)
    new = [item for key, item in found.items() if key not in turn.memory.told]
    to_agent = [item for item in new if turn.can_be_sent_back and findings.may_be_the_agents(run, item)]
    to_user = [item for item in new if item not in to_agent]
    worth_knowing = [*run.notices, *findings.waived_by_agents(run)]
    notices = [notice for notice in worth_knowing if notice not in turn.memory.told]
    wanted = tries.wanted(run)
    to_ask = [sentence for key, sentence in wanted.items() if turn.can_be_sent_back and key not in turn.memory.told]
    in_new_code = findings.in_new_code(run)
    flaws = [row for key, row in in_new_code.items() if key not in turn.memory.told]
    sends_back = bool(to_agent or to_ask)
    # Kept before the agent hears of it, or a cache that fails could cause a loop.
    turn.conclude(now, [*found, *worth_knowing, *wanted, *in_new_code], event.was_sent_back, sends_back)
    if to_agent:
        reply.to_agent.append(findings.for_the_agent(run, to_agent))
    if to_ask:
        reply.to_agent.append(findings.asking_for_inputs(run, to_ask))
    if flaws:  # they send no agent back by themselves
        hearer = reply.to_agent if sends_back else reply.to_user
        hearer.append(findings.about_new_code(run, flaws, is_for_the_agent=sends_back))
    reply.to_user += (f"Audition: {plain(notice)}" for notice in notices)
    if to_user:
        reply.to_user.append(findings.for_the_user(run, to_user))


def _about_a_branch(commits: Work) -> str:
    return (
        f"Audition has not reviewed what this turn committed on {plain(commits.left_on or '')}, since the checkout "
        f"has left that branch. To review it: audition review {commits.last[:12]} --base {commits.parents[0][:12]}"
    )


def _cause(error: Exception) -> str:
    if (explained := explain(error)) is not None:
        return plain(explained)[:2_000]
    warn(traceback.format_exc())
    return f"That is a fault in Audition: {one_line(repr(error), 300)}."
