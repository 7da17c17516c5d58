import json

import pytest

from audition.evaluation.benchmarks.samples import read_samples
from audition.evaluation.benchmarks.tasks import read_exercises
from projects import Checkout


class Desk(Checkout):
    """A folder that is no repository, for task files and samples."""

    def task(self, name="double", **fields):
        asserts = "".join(f"    assert candidate({x}) == {2 * x}\n" for x in (2, 3))
        prompt = f'def {name}(x):\n    """Twice x.\n    >>> {name}(1) is prose, and no doctest\n    """\n'
        return {
            "task_id": name,
            "prompt": prompt,
            "entry_point": name,
            "test": f"def check(candidate):\n{asserts}",
            **fields,
        }

    @property
    def journals(self):
        return list(self.home.glob(".cache/audition/evaluations/*.jsonl"))

    @property
    def journalled_replies(self):
        return sum(journal.read_text().count('"turn"') for journal in self.journals)

    def lines(self, name, rows):
        self.write({name: "".join(json.dumps(row) + "\n" for row in rows)})
        return self.root / name

    def read_task(self, row, hold_out=0):
        (exercise,) = read_exercises(self.lines("tasks.jsonl", [row]))
        return exercise.as_task(hold_out, 0)

    def read_samples(self, name, tasks):
        return read_samples(self.root / name, read_exercises(self.lines("tasks.jsonl", tasks)), None)

    def recorded(self, samples, tasks=()):
        """The flags that score these completions, given by task."""
        rows = [{"task_id": task, "completion": text} for task, texts in samples.items() for text in texts]
        tasks = self.lines("tasks.jsonl", tasks or map(self.task, samples))
        return "eval", "--tasks", tasks, "--samples", self.lines("samples.jsonl", rows)


@pytest.fixture
def desk(tmp_path):
    (tmp_path / "desk").mkdir()
    return Desk(tmp_path / "desk", tmp_path / "home")
