"""Verdicts at the default settings, held against those of cold processes. It needs few runs of the plain suite."""

from statistics import median

import msgspec
from subjects import timed
from trial import audition

from projects import fenced


class Compared(msgspec.Struct):
    target: str
    run_seconds: float
    candidates: int
    faults: list[str]


def compare_with_cold(subject, function):
    versions = [*function.rewrites, *function.mutants]
    words = "run", function.target, "--candidates", subject.candidates(*(fenced(one.definition) for one in versions))
    seconds, warm = timed(lambda: audition(subject, *words))
    cold = audition(subject, *words, AUDITION_RUNNER="cold", AUDITION_COMPARE_SECONDS="0")
    if 2 in (warm.code, cold.code):
        return Compared(function.target, seconds, 0, [f"refused: {warm.get('error')}; cold: {cold.get('error')}"])
    pairs = zip(warm["candidates"], cold["candidates"], strict=True)
    faults = [
        f"{ours['id']}: {ours['verdict']} ({ours['reason']}), but cold {theirs['verdict']} ({theirs['reason']})"
        for ours, theirs in pairs
        if ours["verdict"] != theirs["verdict"]
    ]
    return Compared(function.target, seconds, len(versions), faults)


def summary(results):
    """From each project's name to its suite's seconds and what was compared."""
    compared = [one for _, found in results.values() for one in found]
    seconds = [one.run_seconds for one in compared]
    return (
        f"{sum(one.candidates for one in compared)} candidates for {len(compared)} functions, "
        f"{sum(len(one.faults) for one in compared)} faults. A run takes {median(seconds):.1f} s at the median and "
        f"{max(seconds):.0f} s at most; a suite {median(suite for suite, _ in results.values()):.1f} s at the median."
    )
