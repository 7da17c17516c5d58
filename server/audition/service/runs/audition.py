"""The life of any run: replies come in, each is checked, and those that pass are compared."""

import asyncio
import contextlib
import functools
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from dataclasses import dataclass

from audition.behaviour.groups import agree
from audition.behaviour.ranking import recommend
from audition.errors import InvalidReply, Refusal
from audition.model import now
from audition.model.agreement import Answer, Observation
from audition.model.checks import Outcome, Verdict
from audition.model.code import Change, Target
from audition.model.run import Candidate, Request, Run, State
from audition.model.samples import Activity, Prompt, Reply
from audition.platform.tasks import together
from audition.python.comments import comment_instructions
from audition.python.extract import extract, is_unchanged, program_digest
from audition.python.locate import Function, Module
from audition.python.splice import splice
from audition.repo.snapshot import is_ignored
from audition.sampling.prompt import Brief, build_prompt, revision_prompt
from audition.sampling.sampler import Sampler
from audition.service import history
from audition.service.bench import Bench, open_bench
from audition.service.checkout import Checkout
from audition.service.runs.comparison import Comparison
from audition.service.runs.progress import Progress
from audition.settings import Settings
from audition.testing.checker import Checker
from audition.testing.subject import Subject

_WAIT_FOR_FAILURES = 5  # seconds that sampling waits for the current function's errors, which improve the prompt
Reader = Callable[[str, Module, Function], Change]


@dataclass(frozen=True)
class Order:
    """One request for a run. `source` is a model, or replies that the user already has."""

    checkout: Checkout
    target: Target
    request: Request
    settings: Settings
    source: Sampler | Sequence[Reply]
    notices: tuple[str, ...] = ()
    read: Reader = extract  # how a reply's text becomes a change
    compare: bool = True  # without it, only candidates with one syntax tree share a group


class Audition:
    """Takes replies through extraction and the checks."""

    def __init__(
        self, order: Order, bench: Bench, subject: Subject, progress: Progress, group: asyncio.TaskGroup
    ) -> None:
        self._order, self._bench, self._subject, self._progress, self._group = order, bench, subject, progress, group
        self._checker = group.create_task(self._find_tests())
        self._checks: dict[Change, asyncio.Task[Outcome]] = {}
        self._reports: list[asyncio.Task[None]] = []
        self.comparison = Comparison()

    async def prompt(self) -> Prompt:
        if self._progress.run.prompt:
            return self._progress.run.prompt
        if not self._subject.function.is_stub:
            await asyncio.wait([self._checker], timeout=_WAIT_FOR_FAILURES)
        checker = self._checker.result() if self._checker.done() else None
        brief = brief_for(self._bench, self._subject, self._order.request, checker)
        prompt = await asyncio.to_thread(build_prompt, brief, self._order.settings)
        self._progress.update(prompt=prompt)
        return prompt

    async def sample(self, count: int) -> None:
        await self._hear_all(await self.prompt(), count)

    async def revise(self, parent: Candidate, words: str | None, count: int) -> None:
        await self._hear_all(revision_prompt(await self.prompt(), parent, words), count, parent.id, words)

    def hear(self, reply: Reply, parent: str | None = None, words: str | None = None) -> None:
        """Add a candidate, and start checking it."""
        name = f"c{len(self._progress.run.candidates) + 1}"
        candidate = candidate_from(self._subject, name, reply, parent, words, self._order.read)
        self._progress.add(candidate)
        if change := candidate.change:
            if change not in self._checks:  # the same bytes are checked once
                self._checks[change] = self._group.create_task(self._check(change))
            self._reports.append(self._group.create_task(self._report(candidate.id, self._checks[change])))

    async def verdicts(self) -> Run:
        """The run, once every candidate so far has been judged."""
        await asyncio.gather(self._checker, *self._reports)
        return self._progress.run

    async def compare(self) -> None:
        if (run := await self.verdicts()).passing:
            self._progress.update(agreement=await self.comparison.agreement(await self._checker, run))

    async def _hear_all(self, prompt: Prompt, count: int, parent: str | None = None, words: str | None = None) -> None:
        source, progress = self._order.source, self._progress
        assert not isinstance(source, Sequence)
        replies: AsyncGenerator[Reply, None] = source.sample(prompt, count, progress.doing, progress.notice)
        async with contextlib.aclosing(replies):
            async for reply in replies:
                self.hear(reply, parent, words)

    async def _find_tests(self) -> Checker:
        function = self._subject.function
        checker = await self._bench.checker(self._bench.snapshot.tree, self._subject, self._order.request)
        current = None if function.is_stub else checker.current
        self._progress.update(selection=checker.plan.selection, current=current)
        if current and self._order.compare:
            self.comparison.start_from(checker, current)
        return checker

    async def _check(self, change: Change) -> Outcome:
        checker = await asyncio.shield(self._checker)
        on_result = functools.partial(self._progress.count, program_digest(change))
        outcome = await history.check(self._order.checkout.store, checker, change, on_result)
        if outcome.verdict is Verdict.PASSED and self._order.compare:
            self.comparison.learn_from(checker, change)
        return outcome

    async def _report(self, name: str, check: asyncio.Task[Outcome]) -> None:
        self._progress.judge(name, await asyncio.shield(check))


@contextlib.asynccontextmanager
async def auditioning(order: Order, subject: Subject, progress: Progress) -> AsyncIterator[Audition]:
    """Afterwards `progress.run` is complete and stored. A cancelled run is kept too, with what it had found."""
    try:
        async with open_bench(order.checkout, order.target.path, order.settings, keep_warm=True) as bench:
            await require_visible(bench, order.target)
            progress.update(tree=bench.snapshot.tree, environment=bench.project.environment)
            async with contextlib.AsyncExitStack() as afterwards, together() as group:
                audition = Audition(order, bench, subject, progress, group)
                afterwards.push_async_callback(audition.comparison.close)
                yield audition
                await audition.compare()
    except asyncio.CancelledError:
        keep(order.checkout, progress, State.CANCELLED)
        raise
    keep(order.checkout, progress, State.DONE)


def candidate_from(
    subject: Subject,
    name: str,
    reply: Reply,
    parent: str | None = None,
    words: str | None = None,
    read: Reader = extract,
) -> Candidate:
    module, function = subject.module, subject.function
    if reply.error:
        return Candidate(name, reply, parent=parent, words=words, outcome=Outcome(Verdict.ERROR, "model", reply.error))
    try:
        if reply.truncated:
            raise InvalidReply("the reply was cut off at the token limit")
        change = read(reply.text, module, function)
        splice(module, function, change)
    except InvalidReply as why:
        return Candidate(name, reply, parent=parent, words=words, outcome=Outcome(Verdict.INVALID, "reply", str(why)))
    return Candidate(name, reply, change, program_digest(change), is_unchanged(change, function), parent, words=words)


def new_run(order: Order, subject: Subject, answers: tuple[Answer, ...] = ()) -> Run:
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
        answers=answers,
        comments=tuple(comment_instructions(subject.module, subject.function)),
    )


def keep(checkout: Checkout, progress: Progress, state: State) -> None:
    for candidate in progress.run.candidates:
        if candidate.outcome is None:
            progress.judge(
                candidate.id, Outcome(Verdict.ERROR, "cancel", "the run was cancelled before its checks ended")
            )
    if progress.run.passing and progress.run.agreement is None:
        progress.update(agreement=agree(progress.run, Observation(obstacle="the run was cancelled")))
    progress.update(state=state, activity=None, recommended=recommend(progress.run))
    if progress.run.candidates:
        checkout.store.save(progress.run)


def brief_for(bench: Bench, subject: Subject, request: Request, checker: Checker | None) -> Brief:
    tests, failures = (checker.plan.selection.tests, checker.current.failures) if checker else ((), ())
    failures = () if subject.function.is_stub else failures
    return Brief(subject.module, subject.function, request, bench.snapshot.paths, bench.checkout.text, tests, failures)


async def require_visible(bench: Bench, target: Target) -> None:
    if target.path not in bench.snapshot.paths:
        why = "git ignores it" if await is_ignored(bench.checkout.repo, target.path) else "it lies in an environment"
        raise Refusal(f"{target.path} is not part of this repository: {why}. Add it with `git add -f` first.")
