"""A run in progress, as a stream of frozen values."""

from collections.abc import Callable

from msgspec.structs import replace

from audition.model.checks import Outcome
from audition.model.run import Candidate, Run
from audition.model.samples import Activity


class Progress:
    def __init__(self, run: Run, publish: Callable[[Run], None]) -> None:
        self.run, self._publish = run, publish
        publish(run)

    def update(self, **fields: object) -> None:
        self.run = replace(self.run, **fields)
        self._publish(self.run)

    def doing(self, activity: Activity) -> None:
        self.update(activity=activity)

    def notice(self, text: str) -> None:
        if text not in self.run.notices:
            self.update(notices=(*self.run.notices, text))

    def add(self, candidate: Candidate) -> None:
        self.update(candidates=(*self.run.candidates, candidate), activity=None)

    def count(self, program: str, passed: int, ended: int) -> None:
        if ended:
            self._change(
                lambda candidate: candidate.program == program and not candidate.outcome, so_far=(passed, ended)
            )

    def judge(self, name: str, outcome: Outcome) -> None:
        self._change(lambda candidate: candidate.id == name, outcome=outcome, so_far=None)

    def _change(self, is_meant: Callable[[Candidate], bool], **fields: object) -> None:
        self.update(candidates=tuple(replace(c, **fields) if is_meant(c) else c for c in self.run.candidates))
