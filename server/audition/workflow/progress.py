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

    def judge(self, name: str, outcome: Outcome) -> None:
        self.update(candidates=tuple(replace(c, outcome=outcome) if c.id == name else c for c in self.run.candidates))
