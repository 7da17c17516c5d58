"""Compare ways of asking the embedded model for a function. docs/models.md has the results.

python tests/bench/prompt_styles.py [MODEL]

The model's code runs in a child process with no sandbox.
"""

import asyncio
import random
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from types import SimpleNamespace

from prompt_styles_tasks import TASKS

from audition.errors import InvalidReply
from audition.model.code import Scope, Target
from audition.model.samples import Message, Prompt, Reply
from audition.python.replies import read_reply
from audition.sampling.embedded.catalogue import FALLBACK
from audition.sampling.sampler import Sampler
from audition.settings import Settings

SAMPLES = 4


def styles(signature: str, docstring: str, cases: list[str]) -> dict[str, Prompt]:
    name = signature.partition("(")[0]
    header = f'def {signature}:\n    """{docstring}"""'
    assertions = "".join(f"    assert {name}{case}\n" for case in cases)
    ask, stub = f"Write the Python function `{name}`.", f"```python\n{header}\n```"
    tests = f"It must pass these tests:\n```python\ndef test_{name}():\n{assertions}```"

    def prompt(*parts: str, prefill: str = "") -> Prompt:
        text = "\n\n".join((*parts, "Reply with the whole function in one code block."))
        return Prompt((Message("user", text),), prefill=prefill)

    return {
        "chat": prompt(ask, stub, tests),
        "signature": prompt(ask, stub, tests, prefill=f"```python\ndef {signature}:"),
        "docstring": prompt(ask, tests, prefill=f"```python\n{header}"),
    }


def passes(reply: Reply, signature: str, docstring: str, cases: list[str]) -> bool:
    if reply.error or reply.truncated:
        return False
    name = signature.partition("(")[0]
    stub = f'def {signature}:\n    """{docstring}"""\n    raise NotImplementedError\n'
    files = SimpleNamespace(paths=["task.py"], read={"task.py": stub.encode()}.get)
    try:
        program = read_reply(reply.text, [Target("task.py", name)], Scope.BODY, files).edits[0].after.decode()
        program += "".join(f"assert {name}{case}\n" for case in cases) + "print('all passed')"
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-I", "-c", program]
            return (
                b"all passed" in subprocess.run(command, cwd=folder, capture_output=True, input=b"", timeout=5).stdout
            )
    except (InvalidReply, subprocess.TimeoutExpired):
        return False


def interval(values: list[float]) -> str:
    """The mean with a 95% bootstrap interval. It resamples tasks, since a task's samples are not independent."""
    chance = random.Random(0)
    means = sorted(statistics.fmean(chance.choices(values, k=len(values))) for _ in range(10_000))
    return f"{statistics.fmean(values):.0%} ({means[250]:.0%} to {means[-250]:.0%})"


def report(results: dict[str, list[list[Reply]]]) -> None:
    rates = {
        style: [
            sum(passes(reply, *task) for reply in batch) / SAMPLES for task, batch in zip(TASKS, batches, strict=True)
        ]
        for style, batches in results.items()
    }
    print("| style | samples that pass | against `chat`, in points | tasks with a pass | tokens written, each sample |")
    print("|---|---|---|---|---|")
    for style, own in rates.items():
        gain = interval([mine - theirs for mine, theirs in zip(own, rates["chat"], strict=True)]).replace("%", "")
        solved = sum(rate > 0 for rate in own)
        written = statistics.fmean(reply.output_tokens for batch in results[style] for reply in batch)
        print(f"| `{style}` | {interval(own)} | {gain} | {solved} of {len(own)} | {written:.0f} |")


async def main(model: str) -> None:
    sampler = Sampler(Settings(model=model, max_tokens=200), keep_loaded=60)
    results = defaultdict(list)
    try:
        for task in TASKS:
            print(task[0], file=sys.stderr)
            for style, prompt in styles(*task).items():
                results[style].append([reply async for reply in sampler.sample(prompt, SAMPLES, lambda _: None, print)])
    finally:
        await sampler.close()
    report(results)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else FALLBACK))
