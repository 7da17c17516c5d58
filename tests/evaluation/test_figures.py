from html.parser import HTMLParser

import msgspec
import pytest

from audition.cli.arguments import build_parser
from audition.cli.evaluation.screen import print_evaluation
from audition.errors import Refusal
from audition.evaluation.document import conclude, load, measurement
from audition.evaluation.procedure import Description
from audition.evaluation.report.page import page
from audition.evaluation.results import Attempt, TaskResult
from audition.evaluation.task import LeftOut


def measured(*rows, text="text", **described):
    """Each row is one task's samples: `+` for a right one, and `-` for a wrong one."""

    def attempt(number, mark):
        verdict, rejected_by, failed = ("passed", None, ()) if mark == "+" else ("failed", text, (text,))
        return Attempt(f"c{number}", None, verdict, rejected_by, text, failed, text, "p", "A", text, 5, 5)

    def result(place, row):
        attempts = tuple(attempt(number, mark) for number, mark in enumerate(row))
        return TaskResult(
            f"{text}{place}", "d", "", True, attempts, f"c{row.index('+')}" if "+" in row else None, True, 1
        )

    return measurement(
        Description("agreement", 1, temperature=0.8, **described), [result(*pair) for pair in enumerate(rows)]
    )


def test_a_task_with_many_samples_weighs_no_more_than_another():
    evaluation = conclude("x", [measured("+" * 20, "--")], [])
    assert evaluation.pass_at_k == {1: 0.5, 2: 0.5}
    assert [warning.split(" (")[0] for warning in evaluation.warnings[:2]] == [
        "Too few tasks",
        "Too few samples of each task",
    ]


def test_enough_tasks_and_samples_draw_no_warning():
    assert conclude("x", [measured(*["++---"] * 20)], []).warnings == ()


def test_no_success_at_all_is_not_reported_as_certain():
    figures = measured(*["--"] * 5).figures
    assert figures.selected.high > 0.4
    assert figures.successes_per_million_tokens.high > 0


def test_a_band_never_widens_where_its_curve_reaches_an_end():
    figures = measured("++-", "+--", "+--").figures
    assert figures.pass_hat_k[3].high <= figures.pass_hat_k[2].high
    assert figures.pass_at_k[3].low >= figures.pass_at_k[2].low


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        # Unpaired, the spread between easy and hard tasks would hide this gap.
        (["+---", "++++"] * 4, ["----", "+++-"] * 4, "better"),
        (["-"] * 6, ["+"] * 6, "worse"),
        (["+", "-"] * 6, ["-", "+"] * 6, "too close to call"),
        (["+"] * 3, ["-"] * 3, "too close to call"),
    ],
)
def test_a_comparison_is_paired_and_calls_only_what_chance_cannot_explain(ours, theirs, verdict):
    assert conclude("x", [measured(*ours), measured(*theirs)], []).comparison.pass_at_1.verdict == verdict


def test_a_comparison_names_what_differs_and_the_tasks_without_a_partner():
    comparison = conclude("x", [measured("+", "-", repair=2), measured("+")], []).comparison
    assert (comparison.differs, comparison.unpaired) == ({"repair": (2, 0)}, ("text1",))


def test_a_saved_evaluation_reads_back_unless_its_format_is_another(tmp_path):
    evaluation, file = conclude("x", [measured("+-")], []), tmp_path / "saved.json"
    file.write_bytes(msgspec.json.encode(evaluation))
    assert load(file) == evaluation
    file.write_text(file.read_text().replace('"format":1', '"format":2'))
    with pytest.raises(Refusal, match="another version's format"):
        load(file)


def test_text_from_models_and_tasks_stays_text(capsys):
    text = "<img src=x>$\\frac$[/b]\x1b[2J"
    procedures = [measured("+-", "--", text=text, model=text), measured("-+", "--", text=text, instruction=text)]
    evaluation = conclude(text, procedures, [LeftOut(text, text)])
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(html := page(evaluation))
    print_evaluation(evaluation)
    printed = capsys.readouterr().out

    assert tags.count("svg") == 3
    assert not {"img", "script", "link"} & set(tags)
    assert "&lt;img src=x&gt;" in html and "[/b]" in printed
    assert "\x1b" not in html + printed


@pytest.mark.parametrize("flags", ["--fail-under 0.8", "--fail-under nan", "--hold-out 1", "--count 0"])
def test_a_number_that_cannot_be_meant_is_refused(flags):
    with pytest.raises(Refusal, match=flags.split()[0]):
        build_parser().parse_args(["eval", *flags.split()])
