"""One task under one procedure, and its name in the journal."""

import msgspec
from msgspec.structs import replace

from audition.evaluation.procedure import Rule
from audition.evaluation.task import Task
from audition.model import Value, digest
from audition.model.run import Request
from audition.settings import Settings
from audition.storage.identity import identifying_fields

# Stored journals have keys that were made from these, so the list must not change. Any other setting enters a key
# only where it is set.
_RELEASED_SETTINGS = (
    "provider base_url model api_key samples repair temperature max_tokens context_tokens concurrency python "
    "pytest_args env checks copy jobs timeout probe_seconds runner sandbox network memory_mb scratch_mb"
)


class Trial(Value, frozen=True):
    """All that another machine needs to run it. The settings hold no key."""

    place: int  # its procedure's position among those being compared
    task: Task
    settings: Settings
    request: Request
    select: Rule
    completions: tuple[str, ...] | None  # recorded samples, in place of a model
    are_whole: bool = False  # those samples are whole programs

    @property
    def key(self) -> str:
        """Its name in the journal. Two trials share a key only if one's result can stand for the other's."""
        # These change no result.
        settings = replace(self.settings, jobs=None, concurrency=1, confirm_seconds=None, mutants=Settings().mutants)
        fields = identifying_fields(self, "place task settings request select completions") | {
            "task": self.task.identity,
            "settings": identifying_fields(settings, _RELEASED_SETTINGS),
            "request": identifying_fields(self.request, "instruction examples excluded context from_record"),
        }
        return digest(msgspec.json.encode(fields))
