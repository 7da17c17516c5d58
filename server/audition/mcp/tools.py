"""The tools. Their docstrings and their fields' descriptions are what the model reads."""

import functools
from typing import Annotated

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field

from audition import settings
from audition.errors import Refusal
from audition.mcp.calls import Call, Calls, agent_of
from audition.mcp.replies import Reply, page_of
from audition.model import samples
from audition.model.code import Scope
from audition.model.review import ReviewRequest
from audition.model.run import Request, Run, checked_intent
from audition.present import agents, commits
from audition.present.document import candidate_document, run_document
from audition.present.tries import WHAT_IT_MAY_HOLD
from audition.python.calls import code_to_try
from audition.service import targets
from audition.service.answering import answer as answering
from audition.service.answering.questions import Choice, question_in
from audition.service.checkout import Checkout
from audition.service.commits import accept as accepting
from audition.service.commits.prepare import Acceptance
from audition.service.comparing.further import try_more
from audition.service.editor import NoOpenFiles
from audition.service.reviews import review as reviewing
from audition.service.runs.circumstances import circumstances_of
from audition.service.runs.generate import generate
from audition.service.runs.spec import RunSpec
from audition.settings import MAX_SAMPLES, Settings

Folder = Annotated[
    str | None,
    Field(description="The checkout that you work in. Give it if that is a worktree. Default: where this began."),
]
RunId = Annotated[str, Field(description="A run's id, such as r-1a2b3c.")]
Tries = Annotated[
    tuple[str, ...],
    Field(validation_alias="try", description="Python code on which to compare the versions as well."),
]
Intent = Annotated[
    str | None, Field(description="What the change is for: the user's request or the bug report, with its code.")
]
Budget = Annotated[
    float | None, Field(ge=0, description="Search harder for differences, for up to this many seconds in all.")
]


class Tools:
    def __init__(self) -> None:
        self._calls = Calls()

    async def review(
        self,
        context: Context,
        sources: Annotated[
            tuple[str, ...], Field(description="Branches, worktree folders or patch files. Default: the working tree.")
        ] = (),
        base: Annotated[str | None, Field(description="Compare with the merge base of this. Default: HEAD.")] = None,
        tries: Tries = (),
        intent: Intent = None,
        budget_seconds: Budget = None,
        folder: Folder = None,
    ) -> CallToolResult:
        """Show what a change to Python code does to behaviour. It runs the tests, and lists each change of
        behaviour, with the line that causes it and a call that shows it. It also notices tests that were skipped,
        weakened or removed. Given several sources, it compares them with each other. It changes nothing."""

        async def job(call: Call) -> Reply:
            checkout = call.checkout
            request = _request(tries, intent, agent_of(context))
            wanted = ReviewRequest(sources, str(call.folder), base)
            settings_for = functools.partial(settings.load, flags={"budget_seconds": budget_seconds})
            spec = reviewing.ReviewSpec(checkout, wanted, request, settings_for)
            return await _about(checkout, await reviewing.review(spec, call.publish))

        return await self._calls.carry_out(context, folder, job)

    async def check(
        self,
        context: Context,
        target: Annotated[
            str, Field(description="path.py::function or path.py::Class.method; a class means its stubs.")
        ],
        candidates: Annotated[
            tuple[str, ...],
            Field(min_length=1, max_length=MAX_SAMPLES, description="Each a whole new version, with its `def` line."),
        ],
        scope: Annotated[Scope | None, Field(description="How much a version may change. Default: body.")] = None,
        must_pass: Annotated[tuple[str, ...], Field(description="Tests or test files that count in any case.")] = (),
        tries: Tries = (),
        intent: Intent = None,
        budget_seconds: Budget = None,
        folder: Folder = None,
    ) -> CallToolResult:
        """Test your own versions of a function, each in a scratch copy of the project, and show the calls on which
        those that pass differ from each other and from the current code. It changes nothing."""

        async def job(call: Call) -> Reply:
            checkout, agent = call.checkout, agent_of(context)
            holding, found = await targets.locate([target], call.folder)
            if holding.root != checkout.root:
                raise Refusal(f"{target} is in another checkout. Give folder={holding.root}.")
            chosen, warnings = _settings(checkout, found[0].path, scope=scope, budget_seconds=budget_seconds)
            request = _request(tries, intent, agent, must_pass)
            replies = [samples.Reply(text, model=f"{agent} (an agent)") for text in candidates]
            spec = RunSpec(checkout, found, request, chosen, replies, warnings)
            return await _about(checkout, await generate(spec, call.publish))

        return await self._calls.carry_out(context, folder, job)

    async def try_code(
        self,
        context: Context,
        run: RunId,
        code: Annotated[tuple[str, ...], Field(min_length=1, description=f"Python. {WHAT_IT_MAY_HOLD}")],
        folder: Folder = None,
    ) -> CallToolResult:
        """Go on with a run: run your code on every version, and show each outcome. Use it to reach changed code that
        no input has, and to probe for side effects of a change. The run gains what is found. It changes nothing."""

        async def job(call: Call) -> Reply:
            checkout, codes = call.checkout, list(map(code_to_try, code))
            found = await try_more(checkout, checkout.store.load(run), codes, settings.load, call.publish)
            words = agents.about_tries(found, codes, await circumstances_of(checkout, found))
            return Reply(words, _document(found))

        return await self._calls.carry_out(context, folder, job)

    async def show(
        self,
        context: Context,
        run: RunId,
        candidate: Annotated[str | None, Field(description="Such as c2.")] = None,
        field: Annotated[str | None, Field(description="One that a reply lists under `cut`, or `tests`.")] = None,
        start: Annotated[int, Field(ge=0, description="With `field`: its first item or character to give.")] = 0,
        folder: Folder = None,
    ) -> CallToolResult:
        """Show an earlier run again, or one candidate's diff and its failing tests' output, or the rest of a field."""

        async def job(call: Call) -> Reply:
            checkout = call.checkout
            found = checkout.store.load(run)
            document = run_document(found) if candidate is None else candidate_document(found, candidate)
            if field:
                return page_of(document, field, start)
            if candidate is None:
                return await _about(checkout, found)
            shown = {"run": found.id, "candidate": document["candidate"]}
            return Reply(agents.about_candidate(found, found.candidate(candidate)), shown)

        return await self._calls.carry_out(context, folder, job, is_quick=True)

    async def answer(
        self,
        context: Context,
        run: RunId,
        answer: Annotated[str, Field(description="A group such as A, or: before, after, neither, any.")],
        difference: Annotated[
            str | None, Field(description="Its id, such as d2, q2 or m2. Default: the first.")
        ] = None,
        expected: Annotated[str | None, Field(description="With neither: a Python value, or an exception.")] = None,
        folder: Folder = None,
    ) -> CallToolResult:
        """Say which outcome is right for one of a run's differences. That adds a test to the project, and checks the
        same candidates again as a new run. `any` adds none, and says that it does not matter. Take the answer from the
        user's request or the docs; otherwise ask them."""

        async def job(call: Call) -> Reply:
            checkout, choice = call.checkout, Choice.of(answer, expected, agent_of(context))
            found = checkout.store.load(run)
            question, editor = question_in(found, difference), NoOpenFiles()
            answered = await answering.answer(checkout, found, question, choice, settings.load, editor, call.publish)
            reply = await _about(checkout, answered.run)
            added = f"Added a test to {answered.test_file}.\n" if answered.test_file else ""
            return Reply(added + reply.words, reply.document)

        return await self._calls.carry_out(context, folder, job)

    async def accept(
        self,
        context: Context,
        run: RunId,
        candidate: Annotated[str, Field(description="One that passed, such as c2.")],
        with_tests: Annotated[bool, Field(description="Also commit its tests that are uncommitted.")] = False,
        message: Annotated[str | None, Field(description="The commit's message.")] = None,
        folder: Folder = None,
    ) -> CallToolResult:
        """Run the whole suite with a candidate, apply it, and make a git commit of that change alone, with a record of
        its checks. Call it only if the user wants a commit."""

        async def job(call: Call) -> Reply:
            checkout = call.checkout
            found = checkout.store.load(run)
            chosen = accepting.choose(found, candidate)

            def report(activity: samples.Activity) -> None:
                call.doing.become(activity.text)

            acceptance = Acceptance(found, chosen, with_tests=with_tests, message=message, agent=agent_of(context))
            call.doing.become(f"Running the whole suite with {chosen.id}")
            accepted = await accepting.accept(
                checkout, acceptance, _settings(checkout, found.path)[0], NoOpenFiles(), on_progress=report
            )
            assert accepted  # only in an editor can the change be undone before it is committed
            said = (
                commits.headline(chosen.id, accepted),
                *commits.differences(found, chosen),
                *commits.caveats(accepted),
            )
            return Reply("\n".join(said), commits.document(accepted))

        return await self._calls.carry_out(context, folder, job)

    async def aclose(self) -> None:
        await self._calls.aclose()


def _request(tries: tuple[str, ...], intent: str | None, agent: str, must_pass: tuple[str, ...] = ()) -> Request:
    codes = tuple(map(code_to_try, tries))
    return Request(must_pass=must_pass, tries=codes, agent=agent, intent=checked_intent(intent))


def _settings(checkout: Checkout, path: str, **arguments: object) -> tuple[Settings, tuple[str, ...]]:
    return settings.load(checkout.settings_file(path), arguments)


async def _about(checkout: Checkout, run: Run) -> Reply:
    return Reply(agents.about_run(run, await circumstances_of(checkout, run)), _document(run))


def _document(run: Run) -> dict[str, object]:
    document = run_document(run)
    del document["tests"]  # it grows with the suite, and would crowd out the rest
    return document
