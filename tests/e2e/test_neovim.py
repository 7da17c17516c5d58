"""Headless Neovim, with the configuration that the manual gives."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fake_model import FakeModel
from projects import RIGHT, SOLVED, WRONG

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


def test_from_an_unsaved_buffer_through_hover_and_diff_to_a_commit(make):
    project = make()
    manual = (HERE.parents[1] / "docs/editors.md").read_text()
    (config := project.home / "init.lua").write_text(re.search(r"```lua\n(.*?)```", manual, re.S)[1])
    with FakeModel(lambda body: RIGHT if "clamp at zero" in json.dumps(body) else WRONG) as model:
        env = project.env | model.variables | {"AUDITION_SAMPLES": "2", "AUDITION_REPAIR": "0"}
        env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
        command = ["nvim", "--headless", "-n", "-u", config, "-l", HERE / "neovim.lua"]
        done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert project.git("show", "HEAD:prices.py") == SOLVED
    assert project.read("prices.py") == f"# unsaved \U0001f600\n{SOLVED}"
    assert project.audition("verify").code == 0
