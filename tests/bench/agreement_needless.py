"""How often a question is raised where every passing sample is right: python agreement_needless.py TASKS ROUNDS

Both files are gzipped JSON Lines. A task has `task_id`, `entry_point`, `stub` and `tests`; a round has `task_id`,
`replies`, and for each reply whether it `passes` those tests and whether it is `right`.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def rows(path):
    with gzip.open(path, "rt") as file:
        return [json.loads(line) for line in file]


def questions(task, replies):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "--quiet", root := Path(folder, "project")], check=True)
        (root / "task.py").write_text(task["stub"])
        (root / "test_task.py").write_text(task["tests"])
        (file := Path(folder, "replies")).write_text("".join(json.dumps({"text": text}) + "\n" for text in replies))
        command = ["run", f"task.py::{task['entry_point']}", "--candidates", file, "--python", sys.executable, "--json"]
        variables = {"HOME": folder, "PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        variables["AUDITION_COMPARE_SECONDS"] = os.environ.get("AUDITION_COMPARE_SECONDS", "")
        done = subprocess.run(
            [sys.executable, "-m", "audition", *command], cwd=root, env=variables, capture_output=True
        )
        return json.loads(done.stdout)["disagreements"]


def main(tasks_file, rounds_file):
    tasks, asked = {task["task_id"]: task for task in rows(tasks_file)}, []
    for round_ in rows(rounds_file):
        passing = [place for place, passes in enumerate(round_["passes"]) if passes]
        if len(passing) > 1 and all(round_["right"][place] for place in passing):
            found = questions(tasks[round_["task_id"]], [round_["replies"][place] for place in passing])
            asked.append(bool(found))
            if found:
                print(round_["task_id"], found[0], flush=True)
    print(f"a question in {sum(asked)} of {len(asked)} rounds: {sum(asked) / len(asked):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
