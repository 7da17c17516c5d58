"""A run in progress, as a stream of frozen values."""

import asyncio
from collections.abc import Callable
from typing import Self

from msgspec.structs import replace

from audition.behaviour.groups import agree
from audition.behaviour.ranking import recommend
from audition.model.agreement import Observation
from audition.model.checks import Outcome, Verdict
from audition.model.problems import Code, Problem
from audition.model.run import Candidate, Run, State
from audition.model.samples import Activity
from audition.service.checking.answered import with_answers
from audition.service.checking.lineage import Lineage
from audition.storage.store import Store

Publish = Callable[[Run], None]  # gets the run anew each time that it changes


class Progress:
    """The end of its `with` block finishes the run and keeps it. So does a cancel, but no other failure."""

    def __init__(self, run: Run, lineage: Lineage, publish: Publish, store: Store) -> None:
        self.run, self.lineage, self._publish, self._store = lineage.passed_on_to(run), lineage, publish, store
        self.state_if_cancelled = State.CANCELLED
        publish(self.run)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.finish(State.DONE)
        elif isinstance(error, asyncio.CancelledError):
            self.finish(self.state_if_cancelled)

    def update(self, **fields: object) -> None:
        self.run = replace(self.run, **fields)
        self._publish(self.run)

    def doing(self, activity: Activity) -> None:
        self.update(activity=activity)

    def await_replies(self, more: int) -> None:
        """A negative number is of replies that came, or that will not. After the last, the model is doing nothing."""
        awaited = self.run.awaited + more
        self.update(awaited=awaited, activity=self.run.activity if awaited else None)

    def notice(self, text: str) -> None:
        if text not in self.run.notices:
            self.update(notices=(*self.run.notices, text))

    def add(self, candidate: Candidate) -> Candidate:
        """Returns it with its id."""
        candidate = replace(candidate, id=f"c{len(self.run.candidates) + 1}")
        self.update(candidates=(*self.run.candidates, candidate))
        return candidate

    def count(self, program: str | None, passed: int, ended: int) -> None:
        if ended:
            self._change(lambda c: c.program == program and not c.outcome, so_far=(passed, ended))

    def judge(self, name: str, outcome: Outcome) -> None:
        self.change(name, outcome=outcome, so_far=None)

    def change(self, name: str, **fields: object) -> None:
        self._change(lambda candidate: candidate.id == name, **fields)

    def finish(self, state: State) -> Run:
        """Settle whatever a cancel left open, recommend a candidate, and keep the run."""
        self._change(
            lambda c: not c.outcome, outcome=Outcome(Verdict.ERROR, Problem(Code.CANCELLED, "cancel")), so_far=None
        )
        if self.run.passing and self.run.agreement is None:
            self.update(agreement=agree(self.run, Observation(obstacle="the run was cancelled")))
        self.run = with_answers(self.run, self.lineage.parent, self._store.waived() if self.run.is_review else {})
        self.update(state=state, activity=None, recommended=recommend(self.run))
        if self.lineage.is_kept and self.run.candidates:
            self._store.save(self.run)
        return self.run

    def _change(self, is_meant: Callable[[Candidate], bool], **fields: object) -> None:
        self.update(candidates=tuple(replace(c, **fields) if is_meant(c) else c for c in self.run.candidates))
