"""From results to figures. Each is a mean over tasks, so that no task weighs more than another."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from audition.evaluation.results import Attempt, TaskResult
from audition.model import Value, estimates


class Estimate(Value, frozen=True):
    value: float
    low: float  # with `high`, a 95% interval
    high: float
    tasks: int


class Figures(Value, frozen=True):
    """A figure is None if it could not be measured."""

    pass_at_k: dict[int, Estimate]
    pass_hat_k: dict[int, Estimate]
    selected: Estimate | None  # the selected candidate is right
    selected_wrong: Estimate | None  # one was selected, and the held-out tests reject it
    best_possible: Estimate | None  # some candidate is right, repairs included
    same_text: Estimate | None  # two samples that pass the shown tests are the same text
    same_behaviour: Estimate | None
    rejected_by: dict[str, Estimate]
    needed_repair: Estimate | None
    repaired: Estimate | None  # a repair passed the shown tests, where no sample had
    seconds: Estimate
    tokens: Estimate | None
    successes_per_million_tokens: Estimate | None

    @property
    def success(self) -> Estimate:
        """How often the selected candidate is right.

        Without held-out tests, the tests that selected it would also judge it, so pass@1 is used instead.
        """
        return self.selected or self.pass_at_k[1]


def measure(results: Sequence[TaskResult], repairs: bool) -> Figures:
    def share(test: Callable[[TaskResult], float], among: Sequence[TaskResult]) -> Estimate | None:
        return rate([test(result) for result in among]) if among else None

    judged = [result for result in results if result.has_held_out]
    compared = [result for result in results if result.compared and len(_passing(result)) > 1]
    repairable = results if repairs else ()
    tokens = [result.tokens for result in results]
    return Figures(
        _curve(results, estimates.pass_at_k, rises=True),
        _curve(results, estimates.pass_hat_k, rises=False),
        selected=share(lambda result: result.is_selected_right, judged),
        selected_wrong=share(lambda result: bool(result.selected) and not result.is_selected_right, judged),
        best_possible=share(lambda result: result.is_solved, judged),
        same_text=share(lambda result: _agreement(result, lambda sample: sample.source), compared),
        same_behaviour=share(lambda result: _agreement(result, lambda sample: sample.group), compared),
        rejected_by=_rejections(results),
        needed_repair=share(lambda result: not _passing(result), repairable),
        repaired=share(lambda result: bool(result.selected) and not _passing(result), repairable),
        seconds=mean([result.seconds for result in results]),
        tokens=mean(tokens) if any(tokens) else None,
        successes_per_million_tokens=_per_million(results) if any(tokens) else None,
    )


def mean(values: Sequence[float]) -> Estimate:
    return Estimate(sum(values) / len(values), *estimates.bootstrap_interval(values), len(values))


def rate(values: Sequence[float]) -> Estimate:
    if set(values) in ({0}, {1}):  # every resample would be the same, and the interval would claim certainty
        return Estimate(float(values[0]), *estimates.pass_rate_interval(len(values), int(sum(values))), len(values))
    return mean(values)


def _curve(
    results: Sequence[TaskResult], estimator: Callable[[int, int, int], float], rises: bool
) -> dict[int, Estimate]:
    counts = [(len(result.samples), result.right) for result in results]
    curve: dict[int, Estimate] = {}
    for k in range(1, min(counts)[0] + 1):
        point = rate([estimator(n, right, k) for n, right in counts])
        # pass@k never falls as k grows, and pass^k never rises, so a bound for one k also holds for the next.
        last = curve.get(k - 1, point)
        curve[k] = (
            replace(point, low=max(point.low, last.low)) if rises else replace(point, high=min(point.high, last.high))
        )
    return curve


def _passing(result: TaskResult) -> list[Attempt]:
    return [sample for sample in result.samples if sample.verdict == "passed"]


def _agreement(result: TaskResult, kind: Callable[[Attempt], object]) -> float:
    return estimates.pair_agreement(Counter(map(kind, _passing(result))).values())


def _rejections(results: Sequence[TaskResult]) -> dict[str, Estimate]:
    counts = [(Counter(sample.rejected_by for sample in result.samples), len(result.samples)) for result in results]
    checks = sorted({check for counted, _ in counts for check in counted if check})
    shares = {check: rate([counted[check] / n for counted, n in counts]) for check in checks}
    return dict(sorted(shares.items(), key=lambda pair: -pair[1].value))


def _per_million(results: Sequence[TaskResult]) -> Estimate:
    successes, millions = [result.is_selected_right for result in results], [result.tokens / 1e6 for result in results]
    low, high = estimates.bootstrap_interval(successes, per=millions)
    if len(set(successes)) == 1:  # every task ended alike, so resampling would give too narrow an interval
        share, each = rate(successes), sum(millions) / len(results)
        low, high = min(low, share.low / each), max(high, share.high / each)
    return Estimate(sum(successes) / sum(millions), low, high, len(results))
