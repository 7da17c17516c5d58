"""Say what would be used, try it, and name what is wrong."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal

from audition.errors import Refusal
from audition.model.checks import Ending
from audition.model.code import Target
from audition.model.run import Request
from audition.platform.sandbox import Sandbox
from audition.sampling.sampler import describe, diagnose
from audition.service.bench import Bench, open_bench
from audition.service.checkout import Checkout
from audition.settings import Settings
from audition.testing.finding.survey import survey_suite
from audition.testing.running.job import Job, Probe, Version
from audition.testing.surroundings import surroundings_advice

SANDBOXES = {
    Sandbox.BUBBLEWRAP: "bubblewrap: writes stay in scratch, and credentials are hidden",
    Sandbox.LANDLOCK: "Landlock: writes stay in scratch; the network and your files can still be read",
    Sandbox.NONE: "none: candidates run with your own rights. Install bubblewrap to contain them",
}


@dataclass(frozen=True)
class Finding:
    topic: str
    level: Literal["ok", "warning", "problem"]
    text: str


async def examine(checkout: Checkout, folder: str, target: Target | None, settings: Settings) -> AsyncIterator[Finding]:
    trouble = await diagnose(settings)
    yield Finding("model", "problem" if trouble else "ok", trouble or describe(settings))
    topic, findings = "interpreter", []
    try:
        async with open_bench(checkout, target.path if target else f"{folder}/audition_doctor.py", settings) as bench:
            python, environment = bench.project.interpreter, bench.project.environment
            yield Finding(
                topic, "ok", f"{python.executable} ({python.name}, pytest {python.packages.get('pytest', '')})"
            )
            network = "" if environment.network else "; no network"
            yield Finding(
                "sandbox",
                "warning" if bench.project.sandbox is Sandbox.NONE else "ok",
                SANDBOXES[bench.project.sandbox] + network,
            )
            topic = "tests"
            findings = await (_judges(bench, target) if target else _whole_suite(bench))
    except Refusal as refusal:
        findings = [Finding(topic, "problem", str(refusal))]
    for finding in findings:
        yield finding


async def _judges(bench: Bench, target: Target) -> list[Finding]:
    checker = await bench.checker(bench.snapshot.tree, bench.checkout.subject(target), Request())
    selection, current = checker.plan.selection, checker.current
    summary = (
        f"{current.total} of {selection.collected} can judge {target.name}; as it stands it passes {current.passed}"
    )
    findings = [Finding("tests", "ok", summary)]
    if selection.unprobed:
        findings.append(
            Finding("tests", "warning", f"{selection.unprobed} were not probed. Raise `probe_seconds` to try them.")
        )
    for test, why in list(selection.set_aside.items())[:10]:
        advice = surroundings_advice(why)
        findings.append(
            Finding("tests", "problem" if advice else "warning", f"{test} does not count: {why}. {advice}".strip())
        )
    for gate in checker.gates:
        said = "already fails, so only new problems will count" if gate.before.code else "passes"
        findings.append(Finding("checks", "warning" if gate.before.code else "ok", f"`{gate.command}` {said}"))
    return findings


async def _whole_suite(bench: Bench) -> list[Finding]:
    runner = await bench.runner(bench.snapshot.tree)
    seconds = bench.project.settings.probe_seconds or 60
    report = await survey_suite(runner, Version(b""), Job(), Probe((), seconds, seconds), lanes=1)
    if report.collected is None:
        return [
            Finding(
                "tests",
                "problem",
                f"pytest could not start: {report.last_words}. {surroundings_advice(report.last_words)}".strip(),
            )
        ]
    if not (report.collected or report.errors):
        return [Finding("tests", "problem", "pytest found no tests. Write one, or pass --example to `audition run`.")]
    ends = list(report.finished.values())
    passed = sum(end.ending is Ending.PASSED for end in ends)
    findings = [
        Finding(
            "tests", "ok", f"in the sandbox, {passed} passed of {len(ends)} run ({len(report.collected)} collected)"
        )
    ]
    broken = [(path, error.message) for path, error in report.errors.items()]
    broken += [(end.test, end.message) for end in ends if end.ending is Ending.FAILED]
    broken += [(report.running, "it did not finish")] if report.running else []
    for test, message in sorted(broken, key=lambda pair: not surroundings_advice(pair[1]))[:5]:
        advice = surroundings_advice(message)
        findings.append(Finding("tests", "problem" if advice else "warning", f"{test}: {message}. {advice}".strip()))
    return findings
