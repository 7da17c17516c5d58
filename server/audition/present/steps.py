"""What the user can do about a run, the likeliest first."""

from collections.abc import Iterator

from audition.behaviour.ranking import most_promising
from audition.model.run import Candidate, Run, State
from audition.present import words
from audition.present.page import Step, Verb
from audition.service.runs.circumstances import Circumstances


def next_steps(run: Run, around: Circumstances) -> Iterator[Step]:
    """Apart from answering its question."""
    if run.state is State.RUNNING:
        return
    if best := run.recommended:
        accept = [Step(Verb.ACCEPT, f"Accept {best}", run.id, best), *with_new_tests(run, best, around)]
        # A test that the user has just vouched for should not be left behind by a habitual click.
        yield from reversed(accept) if any(answer.kind != "any" for answer in run.answers) else accept
        yield from retries(run)
        return
    closest = closest_to_passing(run)
    refine = [Step(Verb.REFINE, f"Refine {closest.id}…", run.id, closest.id)] if closest else []
    yield from (*retries(run), *refine) if lacks_something(run) else (*refine, *retries(run))
    if earlier := next((other for other in around.other_runs if other.recommended), None):
        yield Step(Verb.RETURN_TO_RUN, f"Back to the run in which {earlier.recommended} passed", earlier.id)


def lacks_something(run: Run) -> bool:
    """Whether checking the same replies again is likelier to bring a pass than new words are."""
    closest = closest_to_passing(run)
    is_cut_down = bool(run.wider_scope) and (closest is None or bool(closest.dropped))
    return is_cut_down or any(map(words.was_cancelled, run.candidates))


def with_new_tests(run: Run, name: str, around: Circumstances) -> Iterator[Step]:
    files, added = around.new_tests
    if files:
        title = f"Accept with its {words.counted(added, 'new test') if added else 'changed tests'}"
        yield Step(Verb.ACCEPT_WITH_TESTS, title, run.id, name)


def retries(run: Run) -> Iterator[Step]:
    """The reasons to check the same replies again."""
    if any(map(words.was_cancelled, run.candidates)):
        yield Step(Verb.RETRY, "Check the rest", run.id, scope=run.scope)
    elif run.state is State.CANCELLED and run.passing and len(run.passing) + (not run.stub) > 1:
        yield Step(Verb.RETRY, "Compare their behaviour", run.id, scope=run.scope)
    elif run.passing and any(not run.candidate(name).passed for name, _ in run.refused):
        yield Step(Verb.RETRY, f"Retry with the check that {run.refused[-1][0]} failed", run.id, scope=run.scope)
    if scope := run.wider_scope:
        yield Step(Verb.RETRY, f"Retry with scope: {scope}", run.id, scope=scope)


def closest_to_passing(run: Run) -> Candidate | None:
    return next((candidate for candidate in most_promising(run) if candidate.edits), None)


def for_candidate(run: Run, candidate: Candidate) -> Iterator[Step]:
    name, is_settled = candidate.id, run.state is not State.RUNNING
    if candidate.edits:
        yield Step(Verb.SHOW_DIFF, "Show diff", run.id, name)
    if candidate.outcome and not (candidate.passed or candidate.is_lost or words.was_cancelled(candidate)):
        yield Step(Verb.SHOW_OUTPUT, "Show output", run.id, name)
    if is_settled and candidate.passed and not candidate.unchanged:
        yield Step(Verb.ACCEPT, "Accept", run.id, name)
    if is_settled and not candidate.is_lost:
        yield Step(Verb.REFINE, "Refine…", run.id, name)
