"""Progress says how far the work has got, and does not flood a pipe."""

from audition.cli.progress import Lines
from audition.model import progress
from audition.model.samples import Activity


def test_a_count_says_about_how_long_is_left_once_there_is_a_pace(monkeypatch):
    now = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    meter = progress.Meter("Running the tests", "tests")
    now[0] = 60  # a slow start-up says nothing of the pace
    assert meter.at(1, 80) == Activity("Running the tests: 1 of 80 tests", 1 / 80)
    now[0] = 63
    assert meter.at(12, 80).text == "Running the tests: 12 of 80 tests, about 20 s left"
    assert meter.at(12, 1_200).text == "Running the tests: 12 of 1,200 tests, about 5 min left"
    assert meter.at(12, 80, seconds_left=3.2).text.endswith("about 4 s left")
    assert meter.at(81, 80) == Activity("Running the tests: 81 of 81 tests", 1)


def test_a_pipe_gets_each_step_and_a_count_now_and_then(capsys):
    now = [0]
    lines = Lines(lambda: now[0])
    for second in range(25):
        now[0] = second
        lines.show_activity(Activity(f"Testing: {second}", second / 25) if second else Activity("Testing"))
    lines.show_activity(Activity("Searching"))
    printed = capsys.readouterr()
    assert printed.err.splitlines() == ["Testing", "Testing: 2", "Testing: 12", "Testing: 22", "Searching"]
    assert not printed.out
