"""The GitHub Action's own steps, run as a runner would on the shallow clone that it makes of a pull request."""

import json
import re
import subprocess

import pytest
import yaml

from projects import Checkout
from review.bags import BAG, FAITHFUL, TEST_FILE, TESTS

pytestmark = pytest.mark.slow

BASE = "main$(touch${IFS}pwned)"
HOSTILE = BAG.replace('return f"{n} items"', 'return "x\\n::error::no ##[error]no <img src=x>"')


@pytest.fixture
def action(bag, published, tmp_path):
    """Runs the steps on the merge of `bag`'s HEAD, and gives the exit code, the log and the summary."""
    clone, variables = published
    definition = yaml.safe_load(clone.read("action.yml"))
    bag.commit({TEST_FILE: TESTS + "\n\ndef test_label():\n    assert label(1)\n"})
    bag.git("branch", BASE)
    bag.git("switch", "--quiet", "--create", "change")
    installed = []

    def action(name, is_reachable=True, fork=None, **given):
        runner, summary = Checkout(tmp_path / name, tmp_path / "runner"), tmp_path / f"{name}.md"
        bag.git("switch", "--quiet", "--detach", BASE)
        bag.git("merge", "--quiet", "--no-ff", "--no-edit", "change")
        bag.git("update-ref", "refs/pull/1/merge", "HEAD")
        bag.git("switch", "--quiet", "change")
        runner.root.mkdir()
        for words in (
            "init",
            f"remote add origin {bag.root.as_uri()}",
            "fetch --depth=1 origin refs/pull/1/merge",
            "checkout FETCH_HEAD",
        ):
            runner.git(*words.split())
        if not is_reachable:
            runner.git("remote", "set-url", "origin", str(tmp_path / "gone"))
        (runner.home / ".gitconfig").unlink()  # a runner has no identity
        summary.touch()
        inputs = {name: own["default"] for name, own in definition["inputs"].items()}
        inputs |= {"base": BASE, "python": str(bag.root / ".venv")} | given
        env = runner.env | variables | {"RUNNER_TEMP": str(tmp_path), "GITHUB_ACTION_PATH": str(clone.root)}
        head = {"sha": bag.head, "repo": {"clone_url": (fork or bag.root).as_uri()}}
        (tmp_path / "event.json").write_text(
            json.dumps({"pull_request": {"head": head, "title": "Fix $(it)", "body": None}})
        )
        env["GITHUB_EVENT_PATH"] = str(tmp_path / "event.json")
        log = ""
        for step in definition["runs"]["steps"][len(installed) :]:
            assert "${{" not in step["run"]
            own = {
                name: inputs[re.fullmatch(r"\${{ inputs\.(\S+) }}", value)[1]]
                for name, value in step.get("env", {}).items()
            }
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=runner.root,
                env=env | own | {"GITHUB_STEP_SUMMARY": str(summary)},
                text=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            log, installed[:] = log + done.stdout, [True]
            if done.returncode:
                break
        assert not (runner.root / "pwned").exists()
        return done.returncode, log, summary.read_text()

    return action


def commands_in(log):
    """The lines that a runner would act on."""
    live = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", log)
    return [line for line in live.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def test_a_difference_is_annotated_and_records_can_be_demanded(bag, action, tmp_path):
    def on_the_base(*commits):
        bag.git("switch", "--quiet", BASE)
        for files in commits:
            bag.commit(files)
        bag.git("switch", "--quiet", "change")

    bag.commit({"bag.py": HOSTILE})
    on_the_base({"bag.py": f"# Two more\n# lines.\n{BAG}"})
    code, log, summary = action("differs")
    errors = [line.partition(",title")[0] for line in commands_in(log) if line.startswith("::error")]
    assert code == 1 and errors == ["::error file=bag.py,line=13"], log
    assert (tmp_path / "audition/intent").read_text().strip() == "Fix $(it)"
    assert "label(1)" in summary and "<img" not in re.sub(r"(?s)(`+).*?\1", "", summary)

    code, log, _ = action("unreachable", is_reachable=False)
    assert code == 1 and "fetch-depth: 0" in commands_in(log)[0]

    bag.git("reset", "--quiet", "--hard", BASE)
    bag.write({"bag.py": FAITHFUL})
    assert bag.audition("accept", bag.audition("review")["run"], "c1").code == 0
    bag.commit({"README.md": "Words need no record.\n"})
    bag.git("clone", "--quiet", "--mirror", ".", str(fork := tmp_path / "fork.git"))
    bag.git("update-ref", "-d", "refs/notes/audition")
    on_the_base(*[{}] * 60)  # more than a first fetch brings
    code, log, summary = action("recorded", fork=fork, **{"require-records": "true"})
    assert code == 0 and "**verified**" in summary, log

    bag.commit({"bag.py": FAITHFUL + "# A comment.\n"})
    code, log, summary = action("unrecorded", fork=fork, **{"require-records": "true"})
    assert code == 1 and "has no record" in summary and "A record is missing" in commands_in(log)[-1]
