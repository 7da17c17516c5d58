import itertools
import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audition.model import estimates

trials = st.lists(st.booleans(), min_size=1, max_size=9)


@given(trials, st.data())
def test_estimators_match_an_enumeration_of_every_draw(passes, data):
    k = data.draw(st.integers(1, len(passes)))
    draws = list(itertools.combinations(passes, k))
    assert estimates.pass_at_k(len(passes), sum(passes), k) == pytest.approx(fmean(map(any, draws)))
    assert estimates.pass_hat_k(len(passes), sum(passes), k) == pytest.approx(fmean(map(all, draws)))


@given(st.integers(1, 8), st.floats(0, 1), st.data())
def test_estimators_are_unbiased(n, rate, data):
    k = data.draw(st.integers(1, n))

    def expected(estimator):
        counts = map(sum, itertools.product((0, 1), repeat=n))
        return sum(rate**c * (1 - rate) ** (n - c) * estimator(n, c, k) for c in counts)

    assert expected(estimates.pass_at_k) == pytest.approx(1 - (1 - rate) ** k, abs=1e-9)
    assert expected(estimates.pass_hat_k) == pytest.approx(rate**k, abs=1e-9)


def test_estimators_survive_counts_too_large_for_a_float():
    assert estimates.pass_at_k(2000, 1, 1000) == 0.5
    assert estimates.pass_hat_k(2000, 1999, 1000) == 0.5


@given(st.lists(st.sampled_from("ABC"), min_size=2, max_size=9))
def test_pair_agreement_matches_an_enumeration_of_every_pair(groups):
    pairs = itertools.combinations(groups, 2)
    assert estimates.pair_agreement(map(groups.count, set(groups))) == pytest.approx(fmean(a == b for a, b in pairs))


def test_wilson_interval_has_width_at_the_extremes():
    assert estimates.pass_rate_interval(10, 0) == pytest.approx((0, 0.2775), abs=1e-4)
    assert estimates.pass_rate_interval(10, 10) == pytest.approx((0.7225, 1), abs=1e-4)


def test_bootstrap_interval_covers_the_true_mean_about_as_often_as_it_claims():
    chance = random.Random(1)
    intervals = [estimates.bootstrap_interval([chance.random() for _ in range(40)]) for _ in range(200)]
    assert 0.9 <= fmean(low <= 0.5 <= high for low, high in intervals) <= 0.98


def test_bootstrap_interval_of_a_ratio_resamples_pairs_and_skips_empty_denominators():
    assert estimates.bootstrap_interval([2, 6, 0], per=[1, 3, 0]) == (2, 2)
