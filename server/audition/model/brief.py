"""What a model is told of one compared function, when it is asked for inputs."""

from collections.abc import Sequence

from audition.model import Value
from audition.model.agreement import Unreached
from audition.model.code import Target


class Brief(Value, frozen=True):
    target: Target
    versions: Sequence[str]  # its text in each
    tests: Sequence[str]  # that run it
    unreached: Sequence[Unreached]
    is_run: bool  # by any input so far

    @property
    def needs_inputs(self) -> bool:
        return bool(self.unreached) or not self.is_run
