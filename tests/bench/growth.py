"""How time and memory grow with candidates, files, tests, records and runs. Linux only.

Usage: python tests/bench/growth.py [candidates|files|networkx|records|runs ...]
"""

import asyncio
import hashlib
import itertools
import os
import resource
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import diskcache
from subjects import NEXT_TARGETS, edit, fetch, repeat_seconds, run_seconds, timed, variants

from audition.lsp import stored
from audition.lsp.documents import Document
from audition.lsp.state import EditorState
from audition.model.code import Target
from audition.model.run import Request
from audition.model.samples import Reply
from audition.platform.files import size_of
from audition.platform.scratch_root import scratch_root
from audition.service.checkout import Checkout
from audition.service.runs.generate import generate
from audition.service.runs.spec import RunSpec
from audition.service.warm_pool import WarmPool
from audition.settings import Settings

from projects import RIGHT, SOLVED, TARGET, Project  # isort: skip


def small_project(folder, files=None):
    project = Project(folder, {"prices.py": SOLVED, **(files or {})}, sysconfig.get_path("purelib"))
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    del project.env["AUDITION_JOBS"]
    return project


def candidates(folder):
    project, target = fetch("boltons", folder)
    run_seconds(project, target, range(8))
    for count in (8, 80):
        print(f"{count} candidates: a repeat run takes {repeat_seconds(project, target, count):.2f} s")


def files(folder):
    for count in (0, 5_000, 50_000):
        project = small_project(folder / str(count), {f"data/d{n // 100}/f{n}.txt": str(n) for n in range(count)})
        first, _ = run_seconds(project, TARGET, range(8))
        print(f"{count:,} more files: first run {first:.2f} s, repeat run {repeat_seconds(project, TARGET):.2f} s")


def networkx(folder):
    """Its map, for a tenth of its suite and for all of it. Then a run and a review, each after an edit."""
    project, target = fetch("networkx", folder)
    for part in (
        "networkx/algorithms/centrality networkx/algorithms/tree networkx/algorithms/tests/test_cluster.py",
        "",
    ):
        project.env |= {"PYTEST_ADDOPTS": part, "AUDITION_PROBE_SECONDS": "900"}
        project.env["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=folder)
        seconds, run = run_seconds(project, target, [0])
        print(f"{run['selection']['collected']:,} tests: mapped in {seconds:.0f} s, {map_megabytes(project):.1f} MB")
    del project.env["AUDITION_PROBE_SECONDS"]
    for number, (edited, checked) in enumerate(itertools.permutations((target, NEXT_TARGETS["networkx"]))):
        edit(project.root, edited, number)
        print(f"{checked}, after an edit: first verdict after {first_verdict_seconds(project, checked):.1f} s")
    project.git("checkout", "--quiet", "--", ".")
    run_seconds(project, target, [0])
    edit(project.root, target, 0)
    del project.env["AUDITION_COMPARE_SECONDS"], project.env["AUDITION_MUTANTS"]
    seconds, review = timed(lambda: project.audition("review"))
    print(f"review of one function, with the search: {seconds:.1f} s, {review.verdicts[0]}")


def map_megabytes(project):
    (database,) = Path(project.env["XDG_CACHE_HOME"]).rglob("cache.db")
    with diskcache.Cache(database.parent) as cache:
        return sum(len(cache[key]) for key in cache if "/map/" in key) / 2**20


def first_verdict_seconds(project, target):
    command = project.command("run", target, "--candidates", project.candidates(*variants(project, target, range(8))))
    started = time.monotonic()
    with subprocess.Popen(
        command, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if " passed " in line)
        seconds = time.monotonic() - started
        process.stderr.read()
    return seconds


def records(folder, count=5_000):
    project = small_project(folder, {"prices.py": SOLVED.replace("max(0", "max(0.0")})
    project.accept(RIGHT)
    line, tip = (
        project.git("notes", "--ref=audition", "show").strip(),
        project.git("rev-parse", "notes/audition").strip(),
    )
    stream = ["commit refs/notes/audition", "committer Test <test@example.invalid> 0 +0000", "data 0", f"from {tip}"]
    for number in range(count):
        other, commit = line.replace("discount", f"discount{number}"), hashlib.sha1(str(number).encode()).hexdigest()
        stream += [f"M 644 inline {commit[:2]}/{commit[2:]}", f"data {len(other)}", other]
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=project.root, input="\n".join(stream) + "\n", text=True, check=True
    )
    project.git("commit", "--quiet", "--amend", "--no-edit", "--date", "2020-01-01")  # so it has to be searched for
    seconds, answer = timed(lambda: project.audition("verify"))
    assert answer.code == 0
    file, state = project.root / "prices.py", EditorState()
    document = Document(file.as_uri(), file, SOLVED, 1)

    async def load():
        await stored.load(state, await Checkout.open(file), document)
        assert state.evidence_for(document, document.functions["discount"])

    print(f"{count:,} records: verify {seconds:.2f} s, one file's lenses {timed(lambda: asyncio.run(load()))[0]:.2f} s")


def runs(folder, count=200):
    """In one process that keeps its test processes warm, as the language server does."""
    project = small_project(folder)
    os.environ.update(project.env, XDG_CACHE_HOME=str(folder / "cache"))  # so that no other scratch is measured

    def footprint():
        children = sum(len(file.read_text().split()) for file in Path("/proc/self/task").glob("*/children"))
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        scratch = size_of(scratch_root()) / 2**20
        return f"{children} children, {len(os.listdir('/proc/self/fd'))} handles, {memory:.0f} MB peak, {scratch:.1f} MB of scratch"

    async def repeat():
        warm_pool, started = WarmPool(60), time.monotonic()
        for number in range(1, count + 1):
            replies = list(map(Reply, variants(project, TARGET, range(8 * number, 8 * number + 8))))
            checkout = await Checkout.open(project.root, warm_pool=warm_pool)
            run = await generate(
                RunSpec(checkout, (Target(*TARGET.split("::")),), Request(), Settings(compare_seconds=0), replies),
                lambda _: None,
            )
            assert len(run.passing) == 8
            if number in (10, count):
                print(f"after {number} runs ({(time.monotonic() - started) / number:.2f} s each): {footprint()}")
        await warm_pool.aclose()
        print(f"after closing: {footprint()}")

    asyncio.run(repeat())


if __name__ == "__main__":
    for name in sys.argv[1:] or ("candidates", "files", "networkx", "records", "runs"):
        with tempfile.TemporaryDirectory() as temp:
            globals()[name](Path(temp))
