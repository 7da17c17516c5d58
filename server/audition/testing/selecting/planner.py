"""Decide which question to ask about a change, and answer it from the cache or by a search."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass

from audition.model.code import Revision, Scope, Target
from audition.model.run import Candidate, LearnedTest, Request
from audition.python.locate import read_module
from audition.python.paths import is_test_file
from audition.python.text import decode
from audition.testing.cache import ResultCache
from audition.testing.mapping.storing import MapStore
from audition.testing.parsed_target import ParsedTarget
from audition.testing.running.runner import Runner
from audition.testing.running.version import Version
from audition.testing.selecting.control import failing_on_import, with_controls
from audition.testing.selecting.control_run import ControlRun
from audition.testing.selecting.plan import Plan
from audition.testing.selecting.question import Question
from audition.testing.selecting.references import References
from audition.testing.selecting.search import Search


@dataclass(frozen=True)
class Planner:
    runner: Runner
    base: Revision  # the current code, with the targets' files as its own
    targets: Sequence[ParsedTarget]
    references: References
    cache: ResultCache
    maps: MapStore
    request: Request
    learned: Sequence[LearnedTest] = ()
    lacks_files: bool = False
    is_recheck: bool = False  # the current code is judged for a record, so the search is thorough and never cached

    @property
    def target_names(self) -> tuple[Target, ...]:
        return tuple(parsed.target for parsed in self.targets)

    async def plan_for(self, candidate: Candidate | None = None) -> Plan:
        """The plan for this candidate. With None, the plan for any candidate that changes only the targets."""
        own = await self.plan(self.about_targets) if self.targets else None
        if candidate and self.goes_beyond_targets(candidate):
            return await self.plan(self.about(candidate, own))
        assert own
        return own

    def goes_beyond_targets(self, candidate: Candidate) -> bool:
        return not (self.targets and candidate.impact.stays_within(self.target_names))

    def functions_changed_by(self, candidate: Candidate) -> tuple[Target, ...]:
        """The targets; and for a candidate that goes beyond them, every function that it changes or adds."""
        others = (*candidate.impact.changed, *candidate.impact.added) if self.goes_beyond_targets(candidate) else ()
        return tuple(dict.fromkeys((*self.target_names, *others)))

    @functools.cached_property
    def about_targets(self) -> Question:
        return self._question(self.target_names, Version(self.base), self.base, ())

    def about(self, candidate: Candidate, own: Plan | None) -> Question:
        """The control bodies go into the candidate's own files, so a test that its other changes break shows up too."""
        impact = candidate.impact
        new_tests = [edit for edit in candidate.edits if edit.path in impact.test_files]
        current = Version(self.base.before(candidate.edits).after(new_tests))
        functions = tuple(dict.fromkeys((*self.functions_changed_by(candidate), *impact.readers))) or _every_function(
            candidate
        )
        changed_tests = (f"{test.path}::{test.name.replace('.', '::')}" for test in impact.tests)
        also = (*(own.selection.tests if own else ()), *changed_tests)
        question = self._question(functions, current, self.base.after(candidate.edits), also)
        question = dataclasses.replace(question, is_reviewed=candidate.review is not None)
        if functions:
            return question
        return dataclasses.replace(question, control=failing_on_import(question.control, _modules(candidate)))

    def key(self, question: Question) -> str:
        request = question.request
        code = (
            question.current.revision.files,
            question.control.files,
            self.target_names,
            question.scope,
            question.is_reviewed,
        )
        return self.cache.key(
            code, request.examples, request.excluded, request.must_pass, question.also, question.in_order
        )

    async def plan(self, question: Question) -> Plan:
        plan = None if self.is_recheck else self.cache.recall(self.key(question), Plan)
        # Each new run gets further with the tests that earlier ones had no time for.
        if plan is None or (plan.selection.unprobed and not self.request.from_record):
            control_run = await ControlRun.prepare(self.runner, question, self.references, self.maps)
            plan = await Search(self.runner, question, self.references, control_run).plan()
            if plan.may_be_cached and not self.is_recheck:
                self.cache.remember(self.key(question), plan, plan.outside)
        if not plan.runs_at_import:
            self.runner.warm_up(question.current, plan.job)
        return plan

    def _question(
        self, functions: tuple[Target, ...], current: Version, changed: Revision, also: Sequence[str]
    ) -> Question:
        return Question(
            self.targets,
            functions,
            current,
            changed,
            with_controls(changed, functions),
            self.request,
            also=(*also, *(learned.test for learned in self.learned)),
            in_order=tuple(learned.test for learned in self.learned if learned.in_order),
            scope=Scope.BODY if self.is_recheck else self.runner.project.settings.scope,
            lacks_files=self.lacks_files,
            is_wide=changed != current.revision,
            is_recheck=self.is_recheck,
        )


def _every_function(candidate: Candidate) -> tuple[Target, ...]:
    """Where only imports or definitions have changed, the tests that use those modules at all are the judges."""
    modules = (read_module(path, decode(content, path)) for path, content in _modules(candidate).items())
    return tuple(Target(module.path, name) for module in modules for name in module.functions)


def _modules(candidate: Candidate) -> dict[str, bytes]:
    """The Python source that it changes, as it leaves it."""
    others = {*candidate.impact.test_files, *candidate.impact.other_files}
    edits = (edit for edit in candidate.edits if edit.before != edit.after and edit.path not in others)
    return {edit.path: edit.after for edit in edits if edit.after is not None and not is_test_file(edit.path)}
