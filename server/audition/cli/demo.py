"""`audition demo`: the whole flow, on the embedded model, in a new example repository."""

import os
import shlex
import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from audition import settings
from audition.cli.accept import carry_out
from audition.cli.progress import watching
from audition.cli.screen import print_run
from audition.errors import Refusal
from audition.model.code import Scope, Target
from audition.model.run import Request
from audition.present.terminal import say
from audition.repo.git import Repository
from audition.sampling.sampler import Sampler
from audition.service.checkout import Checkout
from audition.service.commits.accept import choose
from audition.service.commits.prepare import Acceptance
from audition.service.runs.generate import generate
from audition.service.runs.spec import RunSpec

_EXAMPLE = Path(__file__).with_name("example")


async def demo(arguments: Namespace) -> int:
    checkout = await _make_example(arguments.folder or Path(tempfile.mkdtemp(prefix="audition-demo-")))
    module = checkout.module(next(checkout.root.glob("*.py")).name)
    function = next(function for function in module.functions.values() if function.is_stub)
    say(f"Made an example repository in {checkout.root}, with tests for this stub:\n", function.text)
    chosen, _ = settings.load(None)
    model = chosen.model if chosen.provider == "embedded" else None
    chosen = replace(chosen, provider="embedded", model=model, scope=Scope.BODY, python=sys.executable)
    async with Sampler(chosen) as sampler:
        with watching(checkout, as_json=False) as show_progress:
            run = await generate(
                RunSpec(checkout, (Target(module.path, function.name),), Request(), chosen, sampler), show_progress
            )
    print_run(run, None)
    command = "audition" if shutil.which("audition") else shlex.quote(os.path.abspath(sys.argv[0]))
    if not run.recommended:
        say("\nNo candidate passed this time, so nothing was committed. Run the demo again for new samples.")
        return 1
    say("")
    await carry_out(checkout, Acceptance(run, choose(run, None)), chosen)
    say(
        "\nTo look around:",
        f"  cd {shlex.quote(str(checkout.root))}",
        "  git show",
        f"  {command} record",
        "\nTo go on in an editor, install the VS Code extension, or give any LSP client this command:",
        f"  {command} serve",
        "Then choose “Generate and verify” on a function. docs/editors.md has the steps.",
    )
    return 0


async def _make_example(folder: Path) -> Checkout:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not an empty folder. Name a new one for the demo.")
    for template in _EXAMPLE.rglob("*.tmpl"):
        file = folder / template.relative_to(_EXAMPLE).with_suffix("")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(template.read_bytes())
    (folder / ".gitignore").write_text("__pycache__/\n.pytest_cache/\n.venv/\n")
    await Repository.create(folder, "Add a stub and its tests")
    return await Checkout.open(folder)
