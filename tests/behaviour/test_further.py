"""A later search replaces what is shown only if it adds to it."""

import asyncio
import os

import pytest

from audition import settings
from audition.model.agreement import Agreement
from audition.service.checkout import Checkout
from audition.service.comparing.further import look_further
from audition.service.comparing.limits import Gap
from audition.service.comparing.news import improved

TOGETHER, APART = {"A": ("c1", "c2")}, {"A": ("c1",), "B": ("c2",)}


def test_a_difference_counts_however_few_inputs_it_took():
    assert improved(Agreement(TOGETHER, 900), Agreement(APART, 12)) == Agreement(APART, 900)


def test_more_inputs_raise_the_count_and_fewer_change_nothing():
    assert improved(Agreement(TOGETHER, 900), Agreement(TOGETHER, 2000)) == Agreement(TOGETHER, 2000)
    assert improved(Agreement(TOGETHER, 900), Agreement(TOGETHER, 12)) is None


def test_versions_that_were_told_apart_never_agree_again():
    assert improved(Agreement(APART, 900), Agreement(TOGETHER, 2000)) is None


def test_a_second_search_that_is_cut_short_leaves_no_gap_where_the_first_was_whole():
    cut_short = Agreement(TOGETHER, 2000, gaps=(Gap.CUT_SHORT,))
    assert improved(Agreement(TOGETHER, 900), cut_short).is_whole
    assert not improved(Agreement(TOGETHER, 900, gaps=(Gap.CUT_SHORT,)), cut_short).is_whole


@pytest.mark.slow
@pytest.mark.parametrize("is_edited_since", [False, True])
def test_a_review_gains_a_difference_that_its_own_search_had_no_time_for(small, monkeypatch, is_edited_since):
    old = "def f(n):\n    return n\n"
    project = small(old, "assert f(2) == 2").project
    project.env["AUDITION_COMPARE_SECONDS"] = "60"
    project.write({"m.py": old.replace("    return", "    if n == 7:\n        return 0\n    return")})
    first = project.audition("review", "--budget", 0)
    assert first.code == 0
    if is_edited_since:
        project.write({"other.py": "x = 1\n"})
    monkeypatch.setattr(os, "environ", project.env)
    published = []

    async def search():
        checkout = await Checkout.open(project.root)
        await look_further(checkout, checkout.store.load(first["run"]), settings.load, published.append)

    asyncio.run(search())
    (function,) = project.audition("show", first["run"])["candidates"][0]["functions"]
    if is_edited_since:
        assert function["behaviour"] == "partly compared" and not published
    else:
        assert function["differences"][0]["call"] == "f(7)"
        assert published[-1].id == first["run"] and not published[-1].clear
