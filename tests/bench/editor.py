"""How fast the server answers in a file of 5,000 lines while a run is going, and how fast it starts.

python tests/bench/editor.py [PATH OF jedi-language-server]
"""

import os
import re
import statistics
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from fake_model import FakeModel
from lsp.client import Client
from projects import RIGHT_BODY, STUB, Project, eventually, reply

STARTS, RUNS, KEYSTROKES = 11, 3, 30
AT = "discount("


def large_module() -> str:
    """200 functions of 25 lines, a tenth of them stubs, and then the target."""
    working = "".join(f"    total = total * {step} + len(str(items[{step}]))\n" for step in range(20))
    stub = "    # to be written\n" * 19 + "    pass\n"
    bodies = (working + "    return total\n" if number % 10 else "\n" + stub for number in range(200))
    return (
        "".join(f'def step_{n}(total, items):\n    """Step {n}."""\n{body}\n\n' for n, body in enumerate(bodies)) + STUB
    )


def timed(action) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def start_up(command: list[str], project: Project) -> tuple[float, float]:
    began = time.perf_counter()
    with Client(command, project.env) as client:
        greeted = time.perf_counter()
        client.open(project.root / "prices.py").hover(AT)
        return (greeted - began) * 1000, (time.perf_counter() - began) * 1000


def megabytes(client: Client) -> float:
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{client.process.pid}/status").read_text())[1]) / 1024


def compare_start_ups(commands: dict[str, list[str]], project: Project) -> None:
    times = defaultdict(list)
    for _ in range(STARTS + 1):  # in turn, so that both meet the same load; the first round only warms the caches
        for name, command in commands.items():
            times[name].append(start_up(command, project))
    for name, (_, *pairs) in times.items():
        greeting, hover = map(statistics.median, zip(*pairs, strict=True))
        print(f"{name}: {greeting:.0f} ms to the greeting, {hover:.0f} ms to the first hover (medians of {STARTS})")


def measure_replies(command: list[str], project: Project) -> None:
    replies = [reply(f"{RIGHT_BODY} + {number} * 0") for number in range(8 * RUNS)]
    times = defaultdict(list)
    with FakeModel(replies, delay=0.3) as model, Client(command, project.env | model.variables) as client:
        buffer = client.open(project.root / "prices.py")
        requests = {"lens": buffer.lenses, "hover": lambda: buffer.hover(AT), "code action": lambda: buffer.actions(AT)}
        buffer.lenses()
        time.sleep(2)
        print(f"memory, idle with the file open: {megabytes(client):.0f} MB")
        for _ in range(RUNS):
            buffer.choose("Generate and verify", AT)
            while "Cancel" in buffer.titles():
                for name, request in requests.items():
                    time.sleep(0.01)
                    times[name].append(timed(request))
            assert "8/8 pass" in buffer.titles(), client.heard["window/showMessage"]
        eventually(lambda: not any(title.endswith("…") and "suite" in title for title in buffer.titles()))
        before, line, after = buffer.text.partition('    """Step 101."""\n')
        for name, typed in (("a keystroke", "    total += {}\n"), ("one that leaves a syntax error", "    abs({}\n")):
            for number in range(KEYSTROKES):
                buffer.type(before + line + typed.format(number) + after)
                times[f"code action just after {name}, with no run"].append(timed(requests["code action"]))
        time.sleep(2)
        print(f"memory, idle after {RUNS} runs and {2 * KEYSTROKES} keystrokes: {megabytes(client):.0f} MB")
    for name, own in times.items():
        median, high = statistics.median(own), statistics.quantiles(own, n=20)[-1]
        print(f"{name}: median {median:.1f} ms, 95th percentile {high:.1f}, worst {max(own):.0f}, of {len(own)}")


def main() -> None:
    commands = {"audition": [str(Path(sys.executable).with_name("audition")), "serve"]}
    commands |= {"jedi-language-server": sys.argv[1:]} if sys.argv[1:] else {}
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), {"prices.py": large_module()}, sysconfig.get_path("purelib"))
        project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        print(f"{large_module().count(chr(10)):,} lines; load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
        compare_start_ups(commands, project)
        measure_replies(commands["audition"], project)
        print(f"load at the end: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
