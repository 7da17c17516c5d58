"""An accept reuses the suite's run that an editor started early, but only under the same conditions."""

import asyncio

import pytest

from audition.service.checkout import Checkout
from audition.service.commits.accept import confirm_ahead
from audition.service.commits.early import EarlyConfirmations
from audition.settings import Settings
from projects import RIGHT


@pytest.mark.slow
def test_more_time_for_the_suite_runs_the_tests_that_were_left_out(make, monkeypatch):
    project = make({"tests/test_z.py": "def test_far():\n    pass\n"})
    assert project.run(RIGHT).verdicts == ["passed"]
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(project.home))
    early = EarlyConfirmations()

    async def not_run(seconds):
        checkout, settings = await Checkout.open(project.root), Settings(jobs=1, confirm_seconds=seconds)
        return (await confirm_ahead(checkout, checkout.store.load(None), settings, early)).not_run

    assert [asyncio.run(not_run(seconds)) for seconds in (0, 60)] == [1, 0]
