"""One function's candidates given to Audition, and what it says held against the plain suite."""

import json
import subprocess

import msgspec
from subjects import timed

from projects import Answer, fenced


class Outcome(msgspec.Struct):
    """Each list holds a line for each time that it happened."""

    target: str
    candidates: int
    run_seconds: float = 0
    commits: int = 0
    accept_seconds: list[float] = []
    passing_mutants: int = 0
    shown_to_differ: int = 0
    refused: list[str] = []
    false_passes: list[str] = []
    false_failures: list[str] = []
    undecided: list[str] = []  # the plain suite itself both passes and fails
    red_commits: list[str] = []
    not_measured: list[str] = []
    false_alarms: list[str] = []


def try_function(subject, suite, function):
    versions = [*function.rewrites, *function.mutants]
    outcome = Outcome(function.target, len(versions))
    replies = subject.candidates(*(fenced(version.definition) for version in versions))
    outcome.run_seconds, run = timed(lambda: audition(subject, "run", function.target, "--candidates", replies))
    if run.code == 2:
        outcome.refused.append(f"{run.refusal} ({replies.name})")
        return outcome
    candidates = run["candidates"]
    for candidate, version in zip(candidates, versions, strict=True):
        passed = candidate["verdict"] == "passed"
        label = f"{run['run']} {candidate['id']} {candidate['verdict']} {candidate['reason'] or ''}"
        truth = suite.passes(function.path, version.file)
        if truth != passed and any(suite.passes_now(function.path, version.file) != truth for _ in range(2)):
            outcome.undecided.append(label)
        elif truth != passed:
            (outcome.false_passes if passed else outcome.false_failures).append(label)
        # The first candidate shows that a good change gets in. A false pass must not.
        if passed and (not truth or candidate is candidates[0]):
            _accept(subject, run, candidate, is_green=truth, is_certain=label not in outcome.undecided, outcome=outcome)
    _judge_comparison(run, len(function.rewrites), outcome)
    return outcome


def _accept(subject, run, candidate, is_green, is_certain, outcome):
    seconds, accepted = timed(lambda: audition(subject, "accept", run["run"], candidate["id"]))
    subject.restore()
    label = f"{run['run']} {candidate['id']}"
    if accepted.code == 0:
        outcome.commits += 1
        outcome.accept_seconds.append(seconds)
        if is_certain and not is_green:
            outcome.red_commits.append(label)
    elif is_certain and is_green:
        outcome.refused.append(f"accept {label}: {accepted.refusal}")


def _judge_comparison(run, rewrite_count, outcome):
    faithful, mutated = (
        [candidate for candidate in kind if candidate["verdict"] == "passed"]
        for kind in (run["candidates"][:rewrite_count], run["candidates"][rewrite_count:])
    )
    if (faithful or mutated) and not run["agreement"]["inputs"]:
        outcome.not_measured.append(f"{run['run']}: {run['agreement']['obstacle']}")
    differences = [found for candidate in faithful for found in candidate["differs_from_current"]]
    if differences or (run["disagreements"] and len({candidate["group"] for candidate in faithful}) > 1):
        outcome.false_alarms.append(f"{run['run']}: {json.dumps((differences or run['disagreements'])[0])}")
    outcome.passing_mutants = len(mutated)
    outcome.shown_to_differ = sum(bool(candidate["differs_from_current"]) for candidate in mutated)


def audition(subject, *words, **variables):
    command = subject.command(*words, "--json")
    env = subject.env | variables
    done = subprocess.run(command, cwd=subject.root, env=env, input="", capture_output=True, text=True)
    assert done.stdout, done.stderr
    return Answer(done)
