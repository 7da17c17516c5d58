"""A model's opinion of which differences the intent asks for. It orders them, and settles none."""

import asyncio

from msgspec.structs import replace

from audition.model.agreement import Difference
from audition.model.samples import Activity
from audition.service.checking.progress import Progress
from audition.service.comparing.suggestions import Suggestions

_MOST_ASKED = 16
_SECONDS = 60


async def add_opinions(progress: Progress, model: Suggestions) -> None:
    from audition.sampling import opinion_prompt  # slow to import, and most reviews never need it

    run = progress.run
    found = (each for candidate in run.contenders for each in run.differences_of(candidate) if not each.is_minor)
    due = list({_key(each): each for each in found if each.is_asked_for is None}.values())[:_MOST_ASKED]
    if not (run.intent and due):
        return
    if model.has_private_data:
        progress.notice("The model was not asked its opinion: a difference may show data from a file that git ignores.")
        return
    progress.doing(Activity("Asking the model which differences are meant"))
    prompt = opinion_prompt.prompt_for(run.intent, due, model.sampler.settings)
    try:
        reply, error = await asyncio.wait_for(model.reply_to(prompt), _SECONDS)
    except TimeoutError:
        reply, error = "", f"none came within {_SECONDS} s"
    by_number = opinion_prompt.read(reply)
    opinions = {_key(each): by_number[number] for number, each in enumerate(due, 1) if number in by_number}
    if not opinions:
        progress.notice(f"The model gave no opinion of the differences: {error or 'its reply had none'}.")
    for candidate in run.contenders:
        assert candidate.review
        judged = (
            replace(each, is_asked_for=opinions.get(_key(each), each.is_asked_for))
            for each in candidate.review.differences
        )
        in_order = sorted(judged, key=lambda each: (not each.is_open, each.is_open and each.is_asked_for is True))
        progress.change(candidate.id, review=replace(candidate.review, differences=tuple(in_order)))


def _key(difference: Difference) -> tuple[str, str]:
    """Attempts that behave alike get one opinion."""
    return difference.call, difference.candidate
