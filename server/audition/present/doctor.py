"""What `doctor` found, in words."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from audition.model.checks import Environment
from audition.platform.sandbox import Denial, Sandbox, Shortfall
from audition.present import problems
from audition.present.hints import left_out
from audition.service.doctor import Facts, Failure, InterpreterFacts, ModelFacts, SandboxFacts, SuiteFacts, TargetFacts

_DENIED = {
    Denial.WRITES: "writes outside scratch",
    Denial.CREDENTIALS: "reading credentials",
    Denial.SIGNALS: "signals to other programs",
    Denial.NETWORK: "the network",
    Denial.OTHER_HOSTS: "TCP connections to other hosts",
    Denial.SERVERS: "servers that the tests did not start",
    Denial.ABSTRACT_SOCKETS: "abstract sockets",
    Denial.PATH_SOCKETS: "socket files outside scratch",
}
_SERVERS_ARE_OPEN = (
    "The kernel cannot filter connections here: {}. Python's own sockets are kept from your servers, "
    "but other programs and drivers written in C, such as psycopg and mysqlclient, can reach them."
)
_APPARMOR_REMEDY = (
    "As on Ubuntu 24.04, AppArmor denies it namespaces until its profile is loaded: "
    "`sudo apt install bubblewrap apparmor-profiles && "
    "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
)


@dataclass(frozen=True)
class Diagnosis:
    topic: str
    level: Literal["ok", "warning", "problem"]
    text: str


def diagnoses(facts: Facts) -> Iterator[Diagnosis]:
    match facts:
        case ModelFacts():
            yield Diagnosis("model", "ok" if facts.is_usable else "problem", facts.description)
        case InterpreterFacts(executable, environment):
            yield Diagnosis("interpreter", "ok", f"{executable} ({environment.python}, {_runner(environment)})")
        case SandboxFacts():
            yield from _of_sandbox(facts)
        case TargetFacts():
            yield from _of_target(facts)
        case SuiteFacts():
            yield from _of_suite(facts)
        case Failure(topic, refusal):
            yield Diagnosis(topic, "problem", problems.refusal(refusal))


def _runner(environment: Environment) -> str:
    if environment.runner == "pytest":
        return f"pytest {environment.packages.get('pytest', '')}"
    place = "" if environment.folder == "." else f" in {environment.folder}"
    return f"tests run by `{shlex.join(environment.command)}`{place}"


def _of_sandbox(facts: SandboxFacts) -> Iterator[Diagnosis]:
    denied = ", ".join(_DENIED[denial] for denial in facts.denials)
    if facts.used is Sandbox.NONE:
        limits = f", but are denied {denied}" if denied else ""
        remedy = "" if facts.shortfall else ". Set `sandbox` to `auto` to contain them"
        yield Diagnosis("sandbox", "warning", f"none: candidates run with your own rights{limits}{remedy}")
    else:
        yield Diagnosis("sandbox", "ok", f"{facts.used} denies {denied}")
    if facts.why_servers_are_open:
        yield Diagnosis("sandbox", "warning", _SERVERS_ARE_OPEN.format(facts.why_servers_are_open))
    if facts.shortfall:
        yield Diagnosis("sandbox", "warning", _of_shortfall(facts.shortfall))
    if facts.left_out:
        yield Diagnosis("sandbox", "warning", left_out(facts.left_out))


def _of_shortfall(shortfall: Shortfall) -> str:
    said = f"{shortfall.sandbox} would deny more, but cannot be used: {shortfall.why}."
    if shortfall.needs_apparmor_profile:
        return f"{said} {_APPARMOR_REMEDY}"
    if shortfall.is_missing:
        return f"{said} Install your system's `bubblewrap` package."
    return f"{said} That is usual inside a container or another program's sandbox."


def _of_target(facts: TargetFacts) -> Iterator[Diagnosis]:
    selection, current = facts.selection, facts.current
    judges = f"{current.total} of {selection.collected} can judge {facts.target.name}"
    yield Diagnosis("tests", "ok", f"{judges}; as it stands it passes {current.passed}")
    if selection.unprobed:
        yield Diagnosis("tests", "warning", f"{selection.unprobed} were not probed. Raise `probe_seconds` to try them.")
    for test, why in list(selection.set_aside.items())[:10]:
        yield _of_test(f"{test} does not count: {problems.said(why)}", why.detail)
    for command, passes in facts.commands.items():
        said = "passes" if passes else "already fails, so only new problems will count"
        yield Diagnosis("checks", "ok" if passes else "warning", f"`{command}` {said}")


def _of_suite(facts: SuiteFacts) -> Iterator[Diagnosis]:
    if not (facts.collected or facts.broken):
        yield Diagnosis("tests", "problem", "none was found. Write one, or pass --example to `audition run`.")
        return
    yield Diagnosis(
        "tests", "ok", f"in the sandbox, {facts.passed} passed of {facts.ran} run ({facts.collected} collected)"
    )
    for result in sorted(facts.broken, key=lambda result: not problems.advice(result.message))[:5]:
        yield _of_test(f"{result.test}: {result.message}", result.message)


def _of_test(text: str, error: str) -> Diagnosis:
    advice = problems.advice(error)
    return Diagnosis("tests", "problem" if advice else "warning", f"{text}. {advice}".strip())
