"""Estimators over n independent samples, of which `passed` passed."""

from math import comb, sqrt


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
