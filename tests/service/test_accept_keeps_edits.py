"""Whatever is staged, unstaged, untracked or unsaved, an accept neither loses it nor commits it."""

import os
import random

import pytest

from audition.model.code import Target
from audition.model.run import Request
from audition.model.samples import Reply
from audition.service.checkout import Checkout
from audition.service.commits import accept
from audition.service.commits.prepare import Acceptance
from audition.service.runs.generate import generate
from audition.service.runs.spec import RunSpec
from audition.settings import Settings
from projects import RIGHT_BODY, STUB, TARGET, reply

pytestmark = pytest.mark.slow

BODY = "return _floor(price - price * percent / 100)"
HELPER = "def _floor(x):\n    return max(0, x)\n\n\n"


def edited(files, chance, label):
    """A few random insertions, changes and deletions, none of them in the function."""
    files = {name: list(lines) for name, lines in files.items()}
    for number in range(chance.randint(0, 5)):
        lines = files[chance.choice(sorted(files))]
        at, line = chance.randint(0, len(lines)), f"{label}_{number} = 1\n"
        replaced = at < len(lines) and STUB not in lines[at] and chance.random() < 0.5
        lines[at : at + replaced] = [] if replaced and chance.random() < 0.3 else [line]
    return files


def texts(files, newline, solved=False):
    function = HELPER + STUB.replace("raise NotImplementedError", BODY) if solved else STUB
    return {name: "".join(lines).replace(STUB, function).replace("\n", newline) for name, lines in files.items()}


class SavingEditor:
    """It has every file open, and saves those that it is asked to edit."""

    def __init__(self, root, unsaved):
        self.root, self.buffers = root, {root / name: text for name, text in unsaved.items()}

    async def apply(self, edits):
        for edit in edits:
            self.buffers[self.root / edit.path] = edit.after.decode()
            (self.root / edit.path).write_bytes(edit.after)
        return True


@pytest.mark.parametrize("seed", range(24))
async def test_random_edits_stay_where_they_were(make, monkeypatch, seed):
    chance = random.Random(seed)
    newline = chance.choice(["\n", "\r\n"])
    head = {"prices.py": ["A = 1\n", "B = 2\n", f"\n\n{STUB}\n\n", "C = 3\n"], "other.py": ["D = 4\n", "E = 5\n"]}
    staged = edited(head, chance, "staged")
    on_disk = edited({**staged, "untracked.py": []}, chance, "unstaged")
    buffers = edited(on_disk, chance, "unsaved")
    project = make(texts(head, newline))
    project.write(texts(staged, newline))
    project.git("add", "--all")
    project.write(texts(on_disk, newline))
    monkeypatch.setattr(os, "environ", project.env)
    file, settings = project.root / "prices.py", Settings(jobs=1, compare_seconds=0)

    editor = SavingEditor(project.root, texts(buffers, newline))
    checkout = await Checkout.open(file, lambda: editor.buffers)
    replies = [Reply(reply(BODY, above=HELPER)), Reply(reply(RIGHT_BODY))]
    spec = RunSpec(checkout, (Target(*TARGET.split("::")),), Request(), settings, replies)
    run = await generate(spec, lambda _: None)
    assert (await accept.accept(checkout, Acceptance(run, accept.choose(run, "c1")), settings, editor)).commit

    assert {name: project.git("show", f"HEAD:{name}") for name in head} == texts(head, newline, solved=True)
    assert {name: project.git("show", f":{name}") for name in head} == texts(staged, newline, solved=True)
    saved = {**on_disk, "prices.py": buffers["prices.py"]}
    assert {name: project.read(name) for name in saved} == texts(saved, newline, solved=True)
    assert project.git("ls-files", "untracked.py") == ""
