"""Ask a model which of the differences that were seen a change's intent asks for."""

import re
from collections.abc import Sequence

from audition.model.agreement import Difference
from audition.model.samples import Prompt
from audition.python.text import fenced
from audition.sampling.budget import clipped, context_tokens
from audition.sampling.context.guidance import quoted_intent
from audition.sampling.context.secrets import redact
from audition.sampling.outgoing import message
from audition.settings import Settings

_REPLY_TOKENS = 400
_LONGEST_OUTCOME = 300  # characters


def prompt_for(intent: str, differences: Sequence[Difference], settings: Settings) -> Prompt:
    budget = context_tokens(settings)
    parts = [f"A change to some Python code is meant to do this:\n{quoted_intent(intent, budget // 3)}"]
    for number, found in enumerate(differences, 1):
        call = clipped(redact(found.call), budget // 2 // len(differences))
        before, after = (redact(outcome)[:_LONGEST_OUTCOME] for outcome in (found.current, found.candidate))
        parts.append(f"Difference {number}:\n{fenced(call)}\nBefore: {before}\nAfter: {after}")
    parts.append(
        "Does that text ask for each difference? One that it does not mention, or whose outcome is not the one that it "
        "wants, is not asked for. Reply with a line for each, such as `1: yes` or `2: no`, and nothing else."
    )
    return Prompt((message("user", "\n\n".join(parts), settings),), reply_tokens=_REPLY_TOKENS)


def read(reply: str) -> dict[int, bool]:
    """By number, whether it is asked for. Where the reply thinks aloud, its last word counts."""
    lines = re.findall(r"(?im)^\W*(?:difference )?(\d{1,3})\W+(yes|no)\b", reply)
    return {int(number): word.lower() == "yes" for number, word in lines}
