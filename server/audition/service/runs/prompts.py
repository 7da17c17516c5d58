"""What `sampling` needs to know of a run in order to prompt for it."""

from collections.abc import Sequence

from audition.model.code import Target
from audition.model.problems import Code
from audition.model.run import Candidate
from audition.model.samples import Prompt
from audition.python.replies import as_reply
from audition.sampling.prompt import PromptInputs, revision_prompt
from audition.service.runs.spec import RunSpec
from audition.service.workspace import Workspace
from audition.testing.selecting.plan import Plan, matches_any


def inputs_for(spec: RunSpec, workspace: Workspace, plan: Plan | None) -> PromptInputs:
    """`plan` is None while the relevant tests are not known."""
    run = spec.new_run()
    failures = plan.current.failures if plan else ()
    # A stub fails every test that reaches it, which tells a model nothing.
    failures = tuple(f for f in failures if not run.stub or matches_any(f.test, spec.request.must_pass))
    return PromptInputs(
        [(parsed.module, parsed.function) for parsed in spec.parsed],
        spec.settings.scope,
        run.instruction,
        spec.request,
        workspace.snapshot.paths,
        spec.checkout.text,
        plan.selection.tests if plan else (),
        failures,
    )


def for_revision(original: Prompt, parent: Candidate, targets: Sequence[Target], words: str | None) -> Prompt:
    answer = as_reply(parent.edits, targets) if parent.edits else parent.origin.reply.text
    outcome, rejection = parent.outcome, None
    if outcome and (problem := outcome.problem) and (outcome.output or not outcome.failures):
        about = "" if problem.code is Code.QUOTED else f"{problem.subject}: {problem.code.replace('_', ' ')}: "
        rejection = f"{about}{problem.detail}\n{outcome.output}"
    return revision_prompt(original, answer, outcome.failures if outcome else (), rejection, words, parent.passed)
