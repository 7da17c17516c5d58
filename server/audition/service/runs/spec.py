"""One request for a run."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from audition.model import now
from audition.model.code import FileEdit, Target
from audition.model.run import Original, Request, Run, new_run_id
from audition.model.samples import Reply
from audition.python.comments import comment_instructions
from audition.sampling.sampler import Sampler
from audition.service.checkout import Checkout
from audition.settings import Settings
from audition.testing.parsed_target import ParsedTarget


@dataclass(frozen=True)
class RunSpec:
    checkout: Checkout
    targets: tuple[Target, ...]
    request: Request
    settings: Settings
    source: Sampler | Sequence[Reply] = ()  # a model, or replies that the user already has
    notices: tuple[str, ...] = ()
    read: Callable[[str, ParsedTarget], FileEdit] | None = None  # in place of `read_reply`, for a benchmark's format
    compare: bool = True  # without it, only candidates with the same syntax trees share a group
    weighs_the_pass: bool = True  # try mutants of the recommended candidate

    @functools.cached_property
    def parsed(self) -> tuple[ParsedTarget, ...]:
        """The targets, read once, so that an edit during the run changes nothing of it."""
        return self.checkout.parsed(self.targets)

    @property
    def path(self) -> str:
        return self.targets[0].path

    @property
    def sampler(self) -> Sampler:
        assert isinstance(self.source, Sampler)
        return self.source

    def new_run(self) -> Run:
        given = self.source if isinstance(self.source, Sequence) else None
        return Run(
            id=new_run_id(),
            started=now(),
            root=str(self.checkout.root),
            originals=tuple(Original(p.target, p.function.text, p.function.is_stub) for p in self.parsed),
            request=self.request,
            n=self.settings.samples if given is None else len(given),
            provider=self.settings.provider if given is None else None,
            scope=self.settings.scope,
            notices=self.notices,
            comments=tuple(text for p in self.parsed for text in comment_instructions(p.module, p.function)),
        )
