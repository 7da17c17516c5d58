"""Run every procedure on every task, apart from what an interrupted evaluation has already done."""

import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.errors import Refusal
from audition.evaluation.cluster import run_on_cluster
from audition.evaluation.document import Evaluation, Measurement, conclude, measurement
from audition.evaluation.journal import open_journal
from audition.evaluation.local import run_locally
from audition.evaluation.procedure import Procedure
from audition.evaluation.results import TaskResult
from audition.evaluation.task import LeftOut, Task
from audition.evaluation.trial import Trial
from audition.model import Value, digest
from audition.model.progress import Meter
from audition.model.run import Run
from audition.model.samples import Activity

# Part of each journal's name: the release that introduced its format. A later release must find the same journal.
_JOURNAL_SINCE = "0.1.0"


class Watcher(Value, frozen=True):
    doing: Callable[[Activity], None]
    notice: Callable[[str], None]


@dataclass(frozen=True)
class TaskSet:
    """The tasks, and where they came from."""

    name: str
    revision: str  # the repository's commit; an evaluation is resumed only on the same one
    tasks: Sequence[Task]
    left_out: Sequence[LeftOut]


@contextlib.asynccontextmanager
async def evaluate(
    task_set: TaskSet,
    procedures: Sequence[Procedure],
    watcher: Watcher,
    baseline: Measurement | None = None,
    scheduler: str | None = None,
    restart: bool = False,
) -> AsyncIterator[Evaluation]:
    """The journal is kept until the block ends, so a failure to save the evaluation loses no work."""
    _require_tasks(task_set.tasks, task_set.left_out)
    if baseline and not {task.id for task in task_set.tasks} & {result.task for result in baseline.results}:
        raise Refusal("The baseline has none of these tasks. Give the same paths, --count and --seed as then.")
    trials = {
        (trial := _trial(place, each, task)).key: trial
        for place, each in enumerate(procedures)
        for task in task_set.tasks
    }
    asked = [task.id for task in task_set.tasks], [each.description for each in procedures]
    name = digest(repr((_JOURNAL_SINCE, task_set.name, task_set.revision, asked)))[:16]
    left_out = {unfit.task: unfit for unfit in task_set.left_out}
    with open_journal(name, restart) as journal:
        waiting = [trial for key, trial in trials.items() if key not in journal.results]
        done = len(trials) - len(waiting)
        if done or any(key in journal.drawn for key in trials):
            watcher.notice(f"Resuming with {done} of {len(trials)} done. To start afresh, add --restart.")
        meter, finished = Meter("Evaluating", "tasks"), 0

        def tell(news: str) -> None:
            count = meter.at(finished, len(waiting))
            watcher.doing(Activity(f"{count.text}. {news}".strip(), count.fraction))

        def finish(trial: Trial, ending: TaskResult | LeftOut) -> None:
            nonlocal finished
            finished += 1
            if isinstance(ending, TaskResult):
                journal.note_result(trial.key, ending)
                tell(f"{ending.task}: {ending.right} of {len(ending.samples)} samples right")
            else:
                left_out[ending.task] = ending
                tell(f"{ending.task} is left out")

        def publish(run: Run) -> None:
            for notice in run.notices:
                watcher.notice(notice)
            if run.activity and run.provider:
                tell(run.activity.text)

        tell("")
        if scheduler:
            await run_on_cluster(scheduler, waiting, journal, finish, watcher.notice)
        else:
            await run_locally(waiting, procedures[0].settings.api_key, journal, finish, publish)
        kept = {key: trial for key, trial in trials.items() if trial.task.id not in left_out}
        _require_tasks(list(kept), list(left_out.values()))
        measured = [
            measurement(each.description, [journal.results[key] for key, trial in kept.items() if trial.place == place])
            for place, each in enumerate(procedures)
        ]
        yield conclude(task_set.name, [*measured, *filter(None, [baseline])], list(left_out.values()))


def _trial(place: int, procedure: Procedure, task: Task) -> Trial:
    recording = procedure.recording
    completions = tuple(recording.completions[task.id]) if recording else None
    settings = replace(procedure.settings, api_key=None)
    return Trial(
        place, task, settings, procedure.request, procedure.select, completions, bool(recording and recording.are_whole)
    )


def _require_tasks(tasks: Sequence[object], left_out: Sequence[LeftOut]) -> None:
    if not tasks:
        reasons = "".join(f"\n  {unfit.task}: {unfit.why}" for unfit in left_out[:5])
        raise Refusal(f"There is no task to evaluate.{reasons}\nChoose others, or use every test with --hold-out 0.")
