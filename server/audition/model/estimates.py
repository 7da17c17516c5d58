"""Estimators over n independent samples, of which `passed` passed; and intervals over tasks."""

from collections.abc import Iterable, Sequence
from math import comb, sqrt

_RESAMPLES = 4000


def pass_at_k(n: int, passed: int, k: int) -> float:
    """The chance that at least one of k samples passes."""
    return 1 - comb(n - passed, k) / comb(n, k)


def pass_hat_k(n: int, passed: int, k: int) -> float:
    """The chance that all of k samples pass."""
    return comb(passed, k) / comb(n, k)


def pass_rate_interval(n: int, passed: int) -> tuple[float, float]:
    """Wilson's 95% interval, which stays sensible at 0 of n and n of n."""
    z = 1.96
    centre = passed + z * z / 2
    spread = z * sqrt(passed * (n - passed) / n + z * z / 4)
    return max(0.0, (centre - spread) / (n + z * z)), min(1.0, (centre + spread) / (n + z * z))


def pair_agreement(group_sizes: Iterable[int]) -> float:
    """The chance that two samples fall in the same group. There must be at least two."""
    sizes = list(group_sizes)
    return sum(comb(size, 2) for size in sizes) / comb(sum(sizes), 2)


def bootstrap_interval(values: Sequence[float], per: Sequence[float] | None = None) -> tuple[float, float]:
    """The 95% percentile interval of the mean, or of sum(values) / sum(per). The same values give the same interval."""
    import numpy

    draws = numpy.random.default_rng(0).integers(len(values), size=(_RESAMPLES, len(values)))
    above = numpy.asarray(values)[draws].sum(axis=1)
    below = numpy.asarray([1] * len(values) if per is None else per)[draws].sum(axis=1)
    low, high = numpy.quantile(above[below > 0] / below[below > 0], (0.025, 0.975))
    return float(low), float(high)
