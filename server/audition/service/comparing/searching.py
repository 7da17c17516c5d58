"""One search for differences, on processes that are already waiting."""

import ast
import asyncio
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from audition.behaviour.compared import Compared
from audition.behaviour.search.explorer import Explorer, Pairs
from audition.behaviour.search.seeds import Seeds
from audition.behaviour.search.witnesses import Source
from audition.guest.audition_guest.behaviour.messages import Ready
from audition.guest.audition_guest.secret_values import Secrets, as_code
from audition.model.agreement import Trial
from audition.python.text import parse
from audition.service.comparing.evidence import Evidence
from audition.service.comparing.limits import Gap
from audition.service.comparing.workers import Workers

_TELL_SECONDS = 0.5


@dataclass(frozen=True)
class Search:
    compared: Compared
    evidence: Evidence  # gains all that is found
    seconds: float
    tries: Sequence[str] = ()  # the user's own code
    inherited: Sequence[Trial] = ()  # the witnesses of an earlier search
    suggested: Callable[[], Sequence[str]] = tuple  # gives the code that has been suggested since it was last asked
    goal: Pairs = frozenset()
    seed: int = 0

    async def run(self, workers: Workers, ready: Ready, recorded: bytes) -> None:
        """`recorded` holds the tests' calls, written as code."""
        evidence = self.evidence
        seeds = await asyncio.to_thread(Seeds, self.compared, ready, evidence.may_invent)
        explorer = Explorer(self.compared, workers, seeds, evidence.may_invent, random.Random(self.seed))
        evidence.explorer, evidence.imports = explorer, ready["imports"]
        await explorer.start(recorded)
        await self._try_the_users(explorer, seeds, workers.secrets)
        await explorer.try_these(self.inherited, Source.EARLIER)
        await explorer.read_effects()
        if evidence.may_invent:
            if not explorer.can_vary:
                why = next(iter(workers.not_started.values()), None)
                evidence.no_search = Gap.NOTHING_TO_VARY if why is None else Gap.CANNOT_START.format(why)
            await self._explore(explorer, seeds)

    async def _try_the_users(self, explorer: Explorer, seeds: Seeds, secrets: Secrets) -> None:
        codes = {seeds.of_code(_reading_variables(code, secrets)): code for code in self.tries}
        for entry in await explorer.try_these(codes, Source.USER):
            self.evidence.tries[codes[entry.trial]] = entry.why_not_compared

    async def _explore(self, explorer: Explorer, seeds: Seeds) -> None:
        told_at = 0.0

        def between_batches() -> list[Trial]:
            nonlocal told_at
            if time.monotonic() > told_at + _TELL_SECONDS:
                told_at = time.monotonic()
                self.evidence.tell()
            return list(map(seeds.of_code, self.suggested()))

        await explorer.explore(self.seconds, between_batches, self.goal)


def _reading_variables(code: str, secrets: Secrets) -> str:
    """A shell may have put a variable's value into the code, from where it would reach a record and a test."""

    class Replacing(ast.NodeTransformer):
        def visit_Constant(self, node: ast.Constant) -> ast.AST:
            if not isinstance(node.value, str) or (hidden := secrets.hide(node.value)) == node.value:
                return node
            return ast.parse(reading, mode="eval").body if (reading := as_code(hidden)) else node

        def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
            return node  # its pieces must stay constants

    rewritten = ast.unparse(Replacing().visit(parse(code)))
    return code if rewritten == ast.unparse(parse(code)) else f"import os\n{rewritten}"
