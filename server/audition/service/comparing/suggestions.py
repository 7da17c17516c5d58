"""Inputs on request: a model suggests some, hears how they ran, and tries again. Only what was run counts."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from audition.errors import Refusal, first_sentence
from audition.model.brief import Brief
from audition.model.samples import Activity, Prompt
from audition.platform.tasks import together
from audition.python.calls import snippets_in
from audition.sampling.sampler import Sampler
from audition.service.comparing.outcomes import Outcomes, best_of_each

if TYPE_CHECKING:
    from audition.service.comparing.subject_search import SubjectSearch

_ROUNDS = 3
_MOST_SUGGESTIONS = 20  # in one round
_MOST_FUNCTIONS = 6
_WAITING = Activity("Waiting for the model's inputs")


@dataclass
class Suggestions:
    sampler: Sampler
    paths: Collection[str]  # the files that may be sent
    read: Callable[[str], str | None]
    has_private_data: bool  # then no outcome is told, and no input that the search made
    is_wanted: bool  # the user asked for a model's help with the comparison itself, so its reply is worth waiting for
    intent: str | None
    failures: list[str] = field(default_factory=list)

    async def beside(
        self,
        searches: Sequence["SubjectSearch"],
        take_turns: Callable[[], Awaitable[None]],
        deadline: float,
        on_activity: Callable[[Activity], None],
    ) -> None:
        """The model writes while the searches run. It is asked again while changed code is unreached."""
        from audition.sampling import input_prompts  # slow to import, and most reviews never need it

        settings, began = self.sampler.settings, time.monotonic()
        if not (briefs := self._briefs(searches)):
            await take_turns()
            return
        prompt = await asyncio.to_thread(input_prompts.first, briefs, self.intent, self.paths, self.read, settings)
        for number in range(_ROUNDS):
            async with together() as group:
                asking = group.create_task(self._inputs_for(prompt))
                await take_turns()
                is_needed = self.is_wanted or any(brief.needs_inputs for brief in self._briefs(searches))
                last_moment = deadline if is_needed else min(deadline, began + settings.compare_seconds)
                on_activity(_WAITING)
                await asyncio.wait([asking], timeout=max(last_moment - time.monotonic(), 0))
                if asking.cancel() and is_needed:
                    self.failures.append("the model's inputs did not come in time. Give it longer with `--budget`")
            if asking.cancelled() or not (codes := snippets_in(reply := asking.result())[:_MOST_SUGGESTIONS]):
                return
            of_the_intent = codes[:1] if self.intent and not number else ()  # as the prompt asks
            by_search = [await search.take_up(codes, of_the_intent) for search in searches]
            outcomes = best_of_each(pair for found in by_search for pair in found.items())
            briefs = self._briefs(searches)
            is_stuck = any(brief.needs_inputs for brief in briefs) or all(each.why_not for each in outcomes.values())
            if not is_stuck or time.monotonic() >= deadline:
                break
            prompt = input_prompts.further(prompt, reply, self._in_words(outcomes), briefs, settings)
        await take_turns()

    async def reply_to(self, prompt: Prompt) -> tuple[str, str | None]:
        """Its text, and why there is none."""
        try:
            async with contextlib.aclosing(self.sampler.sample(prompt, 1, lambda _: None, lambda _: None)) as replies:
                reply = await anext(replies)
            text, error = reply.text, reply.error
        except Refusal as refusal:
            text, error = "", str(refusal)
        return text, error and first_sentence(error)[:-1]

    async def _inputs_for(self, prompt: Prompt) -> str:
        text, error = await self.reply_to(prompt)
        if error:
            self.failures.append(f"the model suggested no inputs: {error}")
        return text

    def _briefs(self, searches: Sequence["SubjectSearch"]) -> list[Brief]:
        """A search of the callers has no code of its own to show."""
        briefs = [brief for search in searches if (brief := search.brief).target.path]
        if self.has_private_data:
            briefs = [replace(each, unreached=[replace(p, nearest="") for p in each.unreached]) for each in briefs]
        return sorted(briefs, key=lambda brief: not brief.needs_inputs)[:_MOST_FUNCTIONS]

    def _in_words(self, outcomes: Mapping[str, Outcomes]) -> dict[str, str]:
        said = {}
        for code, each in outcomes.items():
            results = list(dict.fromkeys(filter(None, each.by_version)))
            if self.has_private_data:
                said[code] = "not compared" if each.why_not else "alike" if len(results) == 1 else "they differ"
            else:
                gives = f"every version: {results[0]}" if len(results) == 1 else " | ".join(results)
                said[code] = f"not compared, since {each.why_not} ({gives})" if each.why_not else gives
        return said
