"""Ask the user for an answer to a question, where the command did not bring one."""

import asyncio
from collections.abc import Sequence

from audition.errors import Refusal
from audition.lsp.client import Client
from audition.model.agreement import Disagreement
from audition.model.code import Target
from audition.present import questions
from audition.present.page import Step
from audition.service.answering.answer import NEITHER, Choice, as_test
from audition.service.checkout import Checkout

_REDRAW_SECONDS = 0.3  # for the page that was just opened, since Neovim draws nothing more once it is asking


async def which(client: Client, call: str, answers: Sequence[Step], titles: Sequence[str]) -> str | None:
    if not answers:
        raise Refusal("No test can state those outcomes. Write one yourself.")
    await asyncio.sleep(_REDRAW_SECONDS)
    chosen = await client.choose(f"What should {questions.inline(call, 120)} give?", titles)
    return answers[chosen[0]].answer if chosen else None


async def completed(
    client: Client, checkout: Checkout, target: Target, question: Disagreement, pick: str | None
) -> Choice | None:
    """With the result that the user expects, if none was right. What they typed stays until it makes a test."""
    if pick != NEITHER or not client.is_extension:
        return Choice(pick) if pick else None
    prompt = (
        f"What should {questions.inline(question.call, 120)} give? A value, an exception, or nothing for any other."
    )
    typed: str | None = ""
    while (typed := await client.ask(prompt, typed or "")) is not None:
        choice = Choice(NEITHER, typed.strip() or None)
        try:
            as_test(checkout, target, question, choice)
        except Refusal as refusal:
            prompt = str(refusal)
        else:
            return choice
    return None
