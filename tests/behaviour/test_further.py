"""A later search replaces what is shown only if it adds to it."""

from audition.model.agreement import Agreement
from audition.service.comparing.further import improved

TOGETHER, APART = {"A": ("c1", "c2")}, {"A": ("c1",), "B": ("c2",)}


def test_a_difference_counts_however_few_inputs_it_took():
    assert improved(Agreement(TOGETHER, 900), Agreement(APART, 12)) == Agreement(APART, 900)


def test_more_inputs_raise_the_count_and_fewer_change_nothing():
    assert improved(Agreement(TOGETHER, 900), Agreement(TOGETHER, 2000)) == Agreement(TOGETHER, 2000)
    assert improved(Agreement(TOGETHER, 900), Agreement(TOGETHER, 12)) is None


def test_versions_that_were_told_apart_never_agree_again():
    assert improved(Agreement(APART, 900), Agreement(TOGETHER, 2000)) is None
