"""Inputs on request: a model suggests some, hears how they ran, and tries again. Only what was run counts."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from audition.errors import Refusal, first_sentence
from audition.model.agreement import HOLDS
from audition.model.brief import Brief
from audition.model.samples import Activity, Prompt
from audition.platform import launch
from audition.platform.tasks import together
from audition.python.calls import as_a_condition, snippets_in
from audition.sampling.sampler import Sampler
from audition.service.comparing.outcomes import Outcomes, best_of_each

if TYPE_CHECKING:
    from audition.service.comparing.subject_search import Shared, SubjectSearch

_ROUNDS = 3
_MOST_SUGGESTIONS = 20  # in one round
_MOST_FUNCTIONS = 6
_FIRST_REPLY_SECONDS = 120
_BETWEEN_ROUNDS = 2  # seconds, in which the search may get further from the model's inputs by itself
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
    _codes: list[str] = field(default_factory=list)  # all that it has suggested
    _conditions: list[str] = field(default_factory=list)  # its test of the intent, once the base has failed one

    async def beside(
        self,
        shared: "Shared",
        searches: Sequence["SubjectSearch"],
        take_turns: Callable[[Callable[[], bool]], Awaitable[None]],
        deadline: float,
        on_activity: Callable[[Activity], None],
    ) -> None:
        """The model writes while the searches take turns. It is asked again while changed code is unreached."""
        from audition.sampling import input_prompts  # slow to import, and most reviews never need it

        settings, began, briefs = self.sampler.settings, time.monotonic(), self._briefs(searches)
        if self._codes and not any(brief.versions for brief in briefs):  # it has seen this part of the change too
            await self._take_up(searches, self._codes, self._conditions)
            return
        files = self.paths, self.read
        prompt = await asyncio.to_thread(
            input_prompts.first, briefs, shared.source_edits, self.intent, *files, settings
        )
        # A strong model's reply takes about as long as the usual search, and is paid for whether or not it is read.
        last_moment = began + _FIRST_REPLY_SECONDS if self.is_wanted and not shared.plan.budget.is_chosen else deadline
        for _ in range(_ROUNDS):
            async with together() as group:
                asking = group.create_task(self._inputs_for(prompt))
                await take_turns(asking.done)
                is_needed = self.is_wanted or any(brief.needs_inputs for brief in self._briefs(searches))
                if not is_needed:
                    last_moment = min(last_moment, began + settings.compare_seconds)
                on_activity(_WAITING)
                await asyncio.wait([asking], timeout=max(last_moment - time.monotonic(), 0))
                if asking.cancel() and is_needed:
                    self.failures.append("the model's inputs did not come in time. Give it longer with `--budget`")
            if asking.cancelled() or not (pieces := snippets_in(reply := asking.result())[:_MOST_SUGGESTIONS]):
                return
            conditions = list(filter(None, map(as_a_condition, pieces)))[:1] if self._wants_a_test else []
            outcomes = await self._take_up(searches, pieces, conditions)
            self._codes += pieces
            self._conditions += (code for code in conditions if _fails_on_the_base(outcomes.get(code)))
            await take_turns(launch.after(_BETWEEN_ROUNDS))
            briefs, last_moment = self._briefs(searches), deadline
            is_stuck = any(brief.needs_inputs for brief in briefs) or all(each.why_not for each in outcomes.values())
            has_a_bad_test = bool(conditions) and self._wants_a_test
            if not (outcomes and (is_stuck or has_a_bad_test)) or time.monotonic() >= deadline:
                return
            prompt = input_prompts.further(prompt, reply, self._in_words(outcomes), briefs, has_a_bad_test, settings)

    @property
    def _wants_a_test(self) -> bool:
        return bool(self.intent and not self._conditions)

    async def _take_up(
        self, searches: Sequence["SubjectSearch"], codes: Sequence[str], conditions: Sequence[str]
    ) -> dict[str, Outcomes]:
        by_search = [await search.take_up(codes, conditions) for search in searches]
        return best_of_each(pair for found in by_search for pair in found.items())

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
        briefs = [search.brief for search in searches]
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


def _fails_on_the_base(outcomes: Outcomes | None) -> bool:
    return outcomes is not None and not outcomes.why_not and outcomes.by_version[0] not in (None, HOLDS)
