"""Inputs that a model suggests from the candidates' diffs. What it says of them counts for nothing."""

import asyncio
import contextlib
from collections.abc import Sequence

from audition.errors import Refusal, first_sentence
from audition.model.run import Candidate
from audition.python.calls import snippets_in
from audition.sampling.sampler import Sampler
from audition.service.runs.spec import RunSpec

_MAX_SUGGESTIONS = 20
_LEAST_SECONDS = 2  # a shorter search would end before any reply came, and the reply would be paid for in vain


class Suggestions:
    """The model writes while the search runs, and the search goes on until the reply comes or its time is up."""

    def __init__(self, spec: RunSpec | None, candidates: Sequence[Candidate]) -> None:
        """With no `spec`, nobody is asked."""
        self.failure: str | None = None
        self._arrived: list[str] = []
        self._asking = asyncio.create_task(self._ask(spec, candidates)) if spec and _is_worth_asking(spec) else None

    @property
    def are_pending(self) -> bool:
        return bool(self._arrived) or (self._asking is not None and not self._asking.done())

    def take(self) -> list[str]:
        """The suggestions that have arrived since the last call."""
        arrived, self._arrived = self._arrived, []
        return arrived

    async def aclose(self) -> None:
        if self._asking:
            self._asking.cancel()
            await asyncio.wait([self._asking])
            if not self._asking.cancelled():
                self._asking.result()

    async def _ask(self, spec: RunSpec, candidates: Sequence[Candidate]) -> None:
        from audition.sampling.prompt import differences_prompt  # slow to import, and a review never needs it

        current = [parsed.function.text for parsed in spec.parsed]
        prompt = differences_prompt(spec.targets, current, [candidate.texts for candidate in candidates], spec.settings)
        try:
            async with contextlib.aclosing(spec.sampler.sample(prompt, 1, lambda _: None, lambda _: None)) as replies:
                reply = await anext(replies)
        except Refusal as refusal:
            self.failure = f"the model suggested no inputs: {first_sentence(str(refusal))[:-1]}"
            return
        if reply.error:
            self.failure = f"the model suggested no inputs: {first_sentence(reply.error)[:-1]}"
        self._arrived += snippets_in(reply.text)[:_MAX_SUGGESTIONS]


def _is_worth_asking(spec: RunSpec) -> bool:
    settings = spec.settings
    # The embedded model would take the cores that the search needs, for longer than the search lasts.
    has_model = isinstance(spec.source, Sampler) and settings.provider != "embedded"
    seconds = min(settings.compare_seconds, settings.budget_seconds or settings.compare_seconds)
    return has_model and bool(spec.targets) and seconds >= _LEAST_SECONDS
