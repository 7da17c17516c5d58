"""What `sampling` needs to know of a run in order to prompt for it."""

from collections.abc import Sequence

from audition.model.code import Target
from audition.model.problems import Code
from audition.model.run import Candidate
from audition.python.replies import as_reply
from audition.sampling.context.observed import Observed
from audition.sampling.context.sections import PromptInputs
from audition.sampling.prompt import Attempt
from audition.service.runs.spec import RunSpec
from audition.service.workspace import Workspace


def inputs_for(spec: RunSpec, workspace: Workspace, observed: Observed) -> PromptInputs:
    return PromptInputs(
        [(parsed.module, parsed.function) for parsed in spec.parsed],
        spec.settings.scope,
        spec.new_run().instruction,
        spec.request,
        workspace.snapshot.paths,
        spec.checkout.text,
        observed,
    )


def as_attempt(candidate: Candidate, targets: Sequence[Target]) -> Attempt:
    answer = as_reply(candidate.edits, targets) if candidate.edits else candidate.origin.reply.text
    outcome, rejection = candidate.outcome, None
    if outcome and (problem := outcome.problem) and (outcome.output or not outcome.failures):
        about = "" if problem.code is Code.QUOTED else f"{problem.subject}: {problem.code.replace('_', ' ')}: "
        rejection = f"{about}{problem.detail}\n{outcome.output}"
    return Attempt(answer, outcome.failures if outcome else (), rejection, candidate.passed)
