"""What is being measured: a model and its settings, the context, n, the repairs and the selection rule."""

from dataclasses import dataclass, field
from typing import Literal

import msgspec

from audition.model import Value
from audition.model.run import Request, Run
from audition.sampling.budget import context_tokens
from audition.sampling.command import fingerprint
from audition.sampling.embedded.catalogue import public_name
from audition.settings import Settings
from audition.storage.identity import identifying_fields

Rule = Literal["agreement", "first"]
_RELEASED_FIELDS = "select n repair samples provider model temperature max_tokens context_tokens context instruction"


class Description(Value, frozen=True):
    """A procedure as reports give it, with no address, key or folder. None stands for the default."""

    select: Rule
    n: int
    repair: int = 0
    samples: str | None = None  # the file of recorded samples
    provider: str | None = None
    model: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    context_tokens: int | None = None
    context: tuple[str, ...] = ()
    instruction: str | None = None
    effort: str | None = None

    def __repr__(self) -> str:
        """A journal is named by a digest of this, so a field that was added later shows only where it is set."""
        fields = identifying_fields(self, _RELEASED_FIELDS)
        return f"Description({', '.join(f'{name}={value!r}' for name, value in fields.items())})"

    def differences(self, other: "Description") -> dict[str, tuple[object, object]]:
        pairs = zip(self.__struct_fields__, *map(msgspec.structs.astuple, (self, other)), strict=True)
        return {name: (ours, theirs) for name, ours, theirs in pairs if ours != theirs}


@dataclass(frozen=True)
class Recording:
    name: str
    completions: dict[str, list[str]] = field(repr=False)  # by task
    are_whole: bool = False  # each is a whole program, and does not continue its task's prompt


@dataclass(frozen=True)
class Procedure:
    settings: Settings
    request: Request
    select: Rule
    recording: Recording | None = None  # in place of a model

    @property
    def description(self) -> Description:
        if self.recording:
            n = min(map(len, self.recording.completions.values()))
            return Description(self.select, n, samples=self.recording.name)
        settings = self.settings
        is_command = settings.provider == "command"  # which is given no model, temperature, effort or limit
        return Description(
            self.select,
            settings.samples,
            settings.repair,
            provider=settings.provider,
            model=fingerprint(settings) if is_command else settings.model and public_name(settings.model),
            temperature=None if is_command else settings.temperature,
            effort=settings.effort if settings.uses_a_server else None,
            max_tokens=None if is_command else settings.max_tokens,
            context_tokens=context_tokens(settings),
            context=self.request.context,
            instruction=self.request.instruction,
        )


def selected(run: Run, rule: Rule) -> str | None:
    return run.recommended if rule == "agreement" else next((candidate.id for candidate in run.passing), None)
