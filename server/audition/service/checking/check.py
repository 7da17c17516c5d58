"""The one operation behind every run: candidates come in, each is checked, and those that pass are compared."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence

from audition.behaviour.groups import agree
from audition.model.agreement import Observation
from audition.model.checks import Outcome
from audition.model.code import FileEdit
from audition.model.run import Candidate, Origin, Run, State
from audition.model.samples import Prompt, Reply
from audition.platform.tasks import together
from audition.sampling.prompt import build_prompt
from audition.service.checking.progress import Progress
from audition.service.comparing.comparison import compare
from audition.service.comparing.early import EarlyWatch
from audition.service.runs import prompts
from audition.service.runs.candidates import ReplyReader, candidate_of
from audition.service.runs.spec import RunSpec
from audition.service.workspace import Workspace, open_workspace
from audition.testing.checker import Checker
from audition.testing.relevant import RelevantTests
from audition.testing.verdict import judge

_WAIT_FOR_FAILURES = 5  # seconds that sampling waits for the current code's errors, which improve the prompt


async def check(spec: RunSpec, progress: Progress, supply: Callable[["RunSession"], Awaitable[None]]) -> Run:
    """`supply` adds the candidates, while the relevant tests are being found. The run is kept, even if cancelled."""
    is_done_if_cancelled = False
    try:
        async with open_workspace(spec.checkout, spec.path, spec.settings, keep_warm=True) as workspace:
            await workspace.require_visible(spec.parsed)
            progress.update(
                tree=workspace.snapshot.tree, environment=workspace.project.environment, left_out=workspace.left_out
            )
            checker = await workspace.checker(spec.parsed, spec.request)
            async with together() as group:
                session = RunSession(spec, workspace, checker, progress, group)
                await supply(session)
                run = await session.verdicts()
                # A child run has a finished parent to go back to, and a run with an answer has yet to write its test.
                is_done_if_cancelled = not (run.parent or run.answers)

            def tell(seen: Observation) -> None:
                progress.update(agreement=agree(run, seen))

            if run.passing:
                await compare(spec, checker, run, tell, done_early=session.early_watch.done)
    except asyncio.CancelledError:
        # Stopping the comparison loses no verdict, so the run can be used with what was found so far.
        progress.finish(State.DONE if is_done_if_cancelled else State.CANCELLED, spec.checkout.store)
        raise
    return progress.finish(State.DONE, spec.checkout.store)


class RunSession:
    """A run that is taking candidates. Each is checked as soon as it is added."""

    def __init__(
        self,
        spec: RunSpec,
        workspace: Workspace,
        checker: Checker,
        progress: Progress,
        group: asyncio.TaskGroup,
    ) -> None:
        self._spec, self._workspace, self._checker = spec, workspace, checker
        self._progress, self._group = progress, group
        self.early_watch = EarlyWatch(checker, lambda: progress.run)
        self._reader = ReplyReader(spec, workspace.snapshot.paths)
        self._targets_tests = group.create_task(self._find_tests())
        self._checks: dict[tuple[FileEdit, ...], asyncio.Task[Outcome]] = {}
        self._reports: list[asyncio.Task[None]] = []

    async def tests_under_way(self) -> None:
        await self._checker.planner.runner.first_start()

    async def add_reply(self, origin: Origin) -> None:
        self._add(await self._reader.candidate(origin))
        await asyncio.sleep(0)  # reading one takes a while in a large file, and an editor may be waiting for an answer

    def add_change(self, edits: Sequence[FileEdit]) -> None:
        """A candidate that no model wrote. It needs an edit for each target's file, from the checkout's content."""
        self._add(candidate_of(Origin(), edits, self._spec.targets))

    async def sample(self, count: int) -> None:
        await self._draw(await self._prompt(), count, Origin)

    async def revise(self, parent: Candidate, words: str | None, count: int, agent: str | None = None) -> None:
        prompt = prompts.for_revision(await self._prompt(), parent, self._spec.targets, words)
        await self._draw(prompt, count, lambda reply: Origin(reply, parent.id, words, agent))

    async def verdicts(self) -> Run:
        """The run, once every candidate so far has been judged."""
        await asyncio.gather(self._targets_tests, *self._reports)
        return self._progress.run

    def _add(self, candidate: Candidate) -> None:
        candidate = self._progress.add(candidate)
        if candidate.edits:
            if candidate.edits not in self._checks:  # the same bytes are checked once
                self._checks[candidate.edits] = self._group.create_task(self._check(candidate))
            self._reports.append(self._group.create_task(self._report(candidate.id, self._checks[candidate.edits])))

    async def _prompt(self) -> Prompt:
        if prompt := self._progress.run.prompt:
            return prompt
        if not self._progress.run.stub or self._spec.request.must_pass:
            await asyncio.wait([self._targets_tests], timeout=_WAIT_FOR_FAILURES)
        relevant = self._targets_tests.result() if self._targets_tests.done() else None
        inputs = prompts.inputs_for(self._spec, self._workspace, relevant.plan if relevant else None)
        prompt = await asyncio.to_thread(build_prompt, inputs, self._spec.settings)
        self._progress.update(prompt=prompt)
        return prompt

    async def _draw(self, prompt: Prompt, count: int, origin_of: Callable[[Reply], Origin]) -> None:
        progress = self._progress
        replies: AsyncGenerator[Reply, None] = self._spec.sampler.sample(prompt, count, progress.doing, progress.notice)
        progress.await_replies(count)
        try:
            async with contextlib.aclosing(replies):
                async for reply in replies:
                    count -= 1
                    progress.await_replies(-1)
                    await self.add_reply(origin_of(reply))
        finally:
            progress.await_replies(-count)

    async def _find_tests(self) -> RelevantTests:
        relevant = await self._checker.prepare()
        current = None if self._progress.run.stub else judge(relevant.plan, relevant.plan.baseline)
        self._progress.update(selection=relevant.plan.selection, current=current)
        return relevant

    async def _check(self, candidate: Candidate) -> Outcome:
        await asyncio.shield(self._targets_tests)
        return await self._checker.check(candidate, functools.partial(self._progress.count, candidate.program))

    async def _report(self, name: str, check: asyncio.Task[Outcome]) -> None:
        self._progress.judge(name, await asyncio.shield(check))
        if self._spec.compare:
            self._group.create_task(self.early_watch.catch_up())
