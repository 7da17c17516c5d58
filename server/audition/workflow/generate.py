"""Generate and verify: sample while the relevant tests are being found, and check each reply as it arrives."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass

from audition.agreement.ranking import recommend
from audition.checking.checker import Checker, Subject
from audition.errors import InvalidReply, Refusal
from audition.model import now
from audition.model.checks import Outcome, Verdict
from audition.model.code import Change, Target
from audition.model.run import Candidate, Request, Run, State
from audition.model.samples import Activity, Prompt, Reply
from audition.process.tasks import together
from audition.repo.snapshot import is_ignored
from audition.sampling.prompt import Brief, build_prompt, revision_prompt
from audition.sampling.sampler import Sampler
from audition.settings import Settings
from audition.source.extract import extract, is_unchanged, program_digest
from audition.source.splice import splice
from audition.workflow import history
from audition.workflow.bench import Bench, open_bench
from audition.workflow.checkout import Checkout
from audition.workflow.progress import Progress

_WAIT_FOR_FAILURES = 5  # seconds that sampling waits for the current function's errors, which improve the prompt
_REPAIRED = 2  # how many candidates a repair round sends back


@dataclass(frozen=True)
class Order:
    """One request for a run. `source` is a model, or replies that the user already has."""

    checkout: Checkout
    target: Target
    request: Request
    settings: Settings
    source: Sampler | Sequence[Reply]
    notices: tuple[str, ...] = ()


async def generate(order: Order, publish: Callable[[Run], None]) -> Run:
    """`publish` gets the run anew each time that it changes. A cancelled run is kept, with what it had found."""
    checkout, subject = order.checkout, order.checkout.subject(order.target)
    progress = Progress(_new_run(order, subject), publish)
    try:
        async with open_bench(checkout, order.target.path, order.settings) as bench:
            await require_visible(bench, order.target)
            progress.update(tree=bench.snapshot.tree, environment=bench.project.environment)
            async with together() as group:
                checker = group.create_task(_find_tests(bench, subject, order.request, progress))
                audition = Audition(order, subject, checker, progress)
                await audition.first_round(bench)
            for _ in range(order.settings.repair if progress.run.prompt else 0):
                await audition.repair_round()
    except asyncio.CancelledError:
        _keep(checkout, progress, State.CANCELLED)
        raise
    run = _keep(checkout, progress, State.DONE)
    outcomes = [candidate.outcome for candidate in run.samples if candidate.outcome]
    if all(outcome.verdict is Verdict.ERROR for outcome in outcomes):
        raise Refusal(f"No candidate could be judged: {outcomes[0].reason}")
    return run


class Audition:
    """Takes replies through extraction and the checks."""

    def __init__(self, order: Order, subject: Subject, checker: asyncio.Future[Checker], progress: Progress) -> None:
        self._order, self._subject, self._checker, self._progress = order, subject, checker, progress
        self._checks: dict[Change, asyncio.Task[Outcome]] = {}

    async def first_round(self, bench: Bench) -> None:
        order = self._order
        if isinstance(order.source, Sequence):
            await self._hear(_listed(order.source))
            return
        if not self._subject.function.is_stub:
            await asyncio.wait([self._checker], timeout=_WAIT_FOR_FAILURES)
        brief = brief_for(bench, self._subject, order.request, self._checker.result() if self._checker.done() else None)
        prompt = await asyncio.to_thread(build_prompt, brief, order.settings)
        self._progress.update(prompt=prompt)
        await self._hear(self._sample(prompt, order.settings.samples))

    async def repair_round(self) -> None:
        """While nothing passes, send the most promising candidates back with their failures."""
        run = self._progress.run
        parents = [] if run.passing else _most_promising(run.candidates)[: min(_REPAIRED, run.n)]
        try:
            async with together() as group:
                for place, parent in enumerate(parents):
                    group.create_task(self.revise(parent, None, len(range(place, run.n, len(parents)))))
        except Refusal as refusal:  # the first round's results still stand
            self._progress.notice(f"The repair round stopped: {refusal}")

    async def revise(self, parent: Candidate, words: str | None, count: int) -> None:
        assert self._progress.run.prompt
        await self._hear(self._sample(revision_prompt(self._progress.run.prompt, parent, words), count), parent.id)

    def _sample(self, prompt: Prompt, count: int) -> AsyncGenerator[Reply, None]:
        assert not isinstance(self._order.source, Sequence)
        return self._order.source.sample(prompt, count, self._progress.doing, self._progress.notice)

    async def _hear(self, replies: AsyncGenerator[Reply, None], parent: str | None = None) -> None:
        async with together() as group, contextlib.aclosing(replies):
            async for reply in replies:
                candidate = self._candidate(f"c{len(self._progress.run.candidates) + 1}", reply, parent)
                self._progress.add(candidate)
                if change := candidate.change:
                    if change not in self._checks:  # the same bytes are checked once
                        self._checks[change] = group.create_task(self._check(change))
                    group.create_task(self._report(candidate.id, self._checks[change]))

    def _candidate(self, name: str, reply: Reply, parent: str | None) -> Candidate:
        module, function = self._subject.module, self._subject.function
        if reply.error:
            return Candidate(name, reply, parent=parent, outcome=Outcome(Verdict.ERROR, "model", reply.error))
        try:
            if reply.truncated:
                raise InvalidReply("the reply was cut off at the token limit")
            change = extract(reply.text, module, function)
            splice(module, function, change)
        except InvalidReply as why:
            return Candidate(name, reply, parent=parent, outcome=Outcome(Verdict.INVALID, "reply", str(why)))
        return Candidate(name, reply, change, program_digest(change), is_unchanged(change, function), parent)

    async def _check(self, change: Change) -> Outcome:
        return await history.check(self._order.checkout.store, await asyncio.shield(self._checker), change)

    async def _report(self, name: str, check: asyncio.Task[Outcome]) -> None:
        self._progress.judge(name, await asyncio.shield(check))


async def preview(checkout: Checkout, target: Target, request: Request, settings: Settings) -> Prompt:
    """The prompt that a run would send."""
    subject = checkout.subject(target)
    async with open_bench(checkout, target.path, settings) as bench:
        await require_visible(bench, target)
        checker = None if subject.function.is_stub else await bench.checker(bench.snapshot.tree, subject, request)
        return build_prompt(brief_for(bench, subject, request, checker), settings)


def brief_for(bench: Bench, subject: Subject, request: Request, checker: Checker | None) -> Brief:
    tests, failures = (checker.plan.selection.tests, checker.current.failures) if checker else ((), ())
    failures = () if subject.function.is_stub else failures
    return Brief(subject.module, subject.function, request, bench.snapshot.paths, bench.checkout.text, tests, failures)


async def require_visible(bench: Bench, target: Target) -> None:
    if target.path not in bench.snapshot.paths:
        why = "git ignores it" if await is_ignored(bench.checkout.repo, target.path) else "it lies in an environment"
        raise Refusal(f"{target.path} is not part of this repository: {why}. Add it with `git add -f` first.")


async def _find_tests(bench: Bench, subject: Subject, request: Request, progress: Progress) -> Checker:
    checker = await bench.checker(bench.snapshot.tree, subject, request)
    progress.update(selection=checker.plan.selection, current=None if subject.function.is_stub else checker.current)
    return checker


def _new_run(order: Order, subject: Subject) -> Run:
    given = order.source if isinstance(order.source, Sequence) else None
    return Run(
        id=f"r-{secrets.token_hex(3)}",
        started=now(),
        root=str(order.checkout.root),
        target=order.target,
        module=subject.module.text,
        function=subject.function.text,
        stub=subject.function.is_stub,
        request=order.request,
        n=order.settings.samples if given is None else len(given),
        provider=order.settings.provider if given is None else None,
        activity=Activity("Starting"),
        notices=order.notices,
    )


def _keep(checkout: Checkout, progress: Progress, state: State) -> Run:
    for candidate in progress.run.candidates:
        if candidate.outcome is None:
            progress.judge(
                candidate.id, Outcome(Verdict.ERROR, "cancel", "the run was cancelled before its checks ended")
            )
    progress.update(state=state, activity=None, recommended=recommend(progress.run))
    if progress.run.candidates:
        checkout.store.save(progress.run)
    return progress.run


def _most_promising(candidates: Sequence[Candidate]) -> list[Candidate]:
    """One of each program, those that passed the most tests first."""
    judged = [(c, c.outcome) for c in candidates if c.outcome and c.outcome.verdict is not Verdict.ERROR]
    judged.sort(key=lambda pair: (pair[0].change is None, pair[0].unchanged, -pair[1].passed))
    distinct: dict[str | None, Candidate] = {}
    for candidate, _ in judged:
        distinct.setdefault(candidate.program, candidate)
    return [candidate for candidate in distinct.values() if candidate.change or len(distinct) == 1]


async def _listed(replies: Sequence[Reply]) -> AsyncGenerator[Reply, None]:
    for reply in replies:
        yield reply
