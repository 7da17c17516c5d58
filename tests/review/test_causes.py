"""Each change of behaviour is judged by itself: it has a cause, and only a test of that very change excuses it."""

import pytest

from review.bags import review

slow = pytest.mark.slow
FEES = """\
def fee(weight, zone="home"):
    base = weight * 2
    if zone == "abroad":
        base += 7
    return min(base, 90)
"""
TESTS = "from fees import *\n\n\ndef test_fee():\n    assert 0 < fee(3) < fee(3, 'abroad')\n"


@pytest.fixture
def changed(make):
    """Reviews some replacements in `fees.py`, with a further test that asserts `claim`."""

    def changed(*replacements, claim=None, source=FEES, tests=TESTS):
        project = make(
            {"prices.py": None, "tests/test_prices.py": None, "fees.py": source, "tests/test_fees.py": tests}
        )
        project.env["AUDITION_COMPARE_SECONDS"] = "20"
        for old, new in replacements:
            assert old in source
            source = source.replace(old, new)
        added = f"\n\ndef test_new():\n    assert {claim}\n" if claim else ""
        project.write({"fees.py": source, "tests/test_fees.py": tests + added})
        answer = review(project)
        found = answer["candidates"][0]["differs_from_current"]
        assert answer.code == any(difference["open"] for difference in found), answer.text
        return found

    return changed


def lines(differences, is_open):
    return sorted(int(found["cause"].rpartition(":")[2]) for found in differences if found["open"] is is_open)


def test_a_tested_change_is_one_difference_and_needs_no_decision(changed):
    (only,) = changed(("+= 7", "+= 8"), claim="fee(1, 'abroad') == 10")
    assert (only["cause"], only["open"], only["shown_by"]) == ("fees.py:4", False, ["tests/test_fees.py::test_new"])


def test_a_tested_change_that_shows_on_every_input_hides_no_other(changed):
    found = changed(("weight * 2", "weight * 2 + 1"), ("+= 7", "+= 8"), claim="fee(1) == 3")
    assert (lines(found, is_open=True), lines(found, is_open=False)) == ([4], [2])


@slow
def test_neighbouring_lines_are_causes_of_their_own(changed):
    found = changed(("+= 7", "+= 8"), ("base, 90", "base, 95"), claim="fee(1, 'abroad') == 10")
    assert (lines(found, is_open=True), lines(found, is_open=False)) == ([5], [4])


@slow
def test_a_test_of_one_branch_does_not_excuse_another_in_the_same_line(changed):
    found = changed(
        ('zone == "abroad"', 'zone == "abroad" or zone == "isle" or weight > 20'), claim="fee(1, 'isle') == 9"
    )
    assert lines(found, is_open=True) == lines(found, is_open=False) == [3]
    assert "isle" not in found[0]["call"]


@slow
def test_a_test_of_a_result_does_not_excuse_a_crash_in_the_same_line(changed):
    found = changed(("weight * 2", "weight * 2 + 6 // weight"), claim="fee(3) == 8")
    assert [(each["kind"], each["open"]) for each in found] == [("crash", True), ("result", False)]


@slow
def test_a_test_that_stops_at_a_warning_does_not_excuse_the_crash_after_it(changed):
    tests = f"import pytest\n{TESTS}".replace(" < fee(3, 'abroad')", "")
    claim = (
        "True\n\n\n@pytest.mark.filterwarnings('error')\n"
        "def test_warns():\n    with pytest.raises(UserWarning):\n        fee(1, 'abroad')"
    )
    found = changed(("base += 7", "base += __import__('warnings').warn('old')"), claim=claim, tests=tests)
    assert ("crash", True) in [(each["kind"], each["open"]) for each in found]


@slow
def test_a_test_of_a_new_option_does_not_excuse_what_old_calls_now_give(changed):
    found = changed(('zone="home"', 'zone="home", most=80'), ("base, 90", "base, most"), claim="fee(9, most=5) == 5")
    assert len(found) == 1 and found[0]["open"]


@slow
def test_lines_that_need_each_other_are_one_cause(changed):
    found = changed(("base", "cost"), ("+= 7", "+= 8"))
    assert lines(found, is_open=True) == [4]


@slow
def test_a_meant_change_among_lines_that_need_each_other_is_excused(changed):
    found = changed(("base", "cost"), ("+= 7", "+= 8"), claim="fee(1, 'abroad') == 10")
    assert (lines(found, is_open=True), lines(found, is_open=False)) == ([], [4])


@slow
def test_a_removed_check_is_blamed_where_it_stood_and_comes_before_a_result(changed):
    check = "    if weight < 0:\n        raise ValueError(weight)\n"
    found = changed((check, ""), ("+= 7", "+= 8"), source=FEES.replace("    base =", f"{check}    base ="))
    assert [(each["cause"], each["current"][:17]) for each in found[:1]] == [("fees.py:2", "raises ValueError")]
    assert lines(found, is_open=True) == [2, 4]


@slow
def test_a_line_can_be_put_back_though_its_import_is_gone(changed):
    source = "import math\n\n\n" + FEES.replace("weight * 2", "math.ceil(weight) * 2")
    replacements = ("import math\n\n\n", ""), ("math.ceil(weight)", "weight"), ("+= 7", "+= 8")
    found = changed(*replacements, source=source, claim="fee(0.5) == 1")
    assert (lines(found, is_open=True), lines(found, is_open=False)) == ([4], [2])


@slow
def test_a_constant_is_the_cause_and_not_each_function_that_reads_it(changed):
    source = (
        "MOST = 90\n\n\n" + FEES.replace("90", "MOST") + "\n\ndef twice(weight):\n    return min(4 * weight, MOST)\n"
    )
    tests = TESTS + "\n\ndef test_twice():\n    assert twice(1) == 4\n"
    found = changed(("MOST = 90", "MOST = 95"), ("4 * weight", "weight * 4"), source=source, tests=tests)
    assert lines(found, is_open=True) == [1]


@slow
def test_a_test_of_another_number_does_not_excuse_a_result_of_another_type(changed):
    source = FEES + "\n\ndef rate(zone):\n    return {'home': 1, 'abroad': 2}.get(zone, 0)\n"
    tests = TESTS + "\n\ndef test_rate():\n    assert rate('home') == 1\n"
    found = changed(("2}.get(zone, 0)", "3}.get(zone)"), source=source, tests=tests, claim="rate('abroad') == 3")
    assert [(each["candidate"], each["open"]) for each in found] == [("None", True), ("3", False)]


@slow
def test_a_step_that_breaks_on_another_result_is_no_second_finding(changed):
    source = "def parts(path):\n    return path.split('/')\n"
    tests = "from fees import *\n\n\ndef test_parts():\n    assert parts('a/b')[0] == 'a' and parts('c') == ['c']\n"
    (only,) = changed(("path.split('/')", "[part for part in path.split('/') if part]"), source=source, tests=tests)
    assert only["kind"] == "result"


@slow
def test_a_new_handler_makes_an_argument_of_the_wrong_type_count(changed):
    swallowing = "    try:\n        base = weight * 2\n    except Exception:\n        return 0\n"
    (only,) = changed(("    base = weight * 2\n", swallowing))
    assert (only["current"], only["candidate"], only["open"]) == ("raises TypeError", "0", True)


LAZY = """\
class Rows:
    def __init__(self, least):
        self._least = least

    def __iter__(self):
        return iter(_rows_from(self._least))

    def __len__(self):
        return len(_rows_from(self._least))


def _rows_from(least):
    return [row for row in (10, 20, 40) if row >= least]
"""


def test_a_lazy_value_that_only_an_assertion_reads_is_varied(changed):
    tests = "from fees import *\n\n\ndef test_rows():\n    rows = Rows(15)\n    assert 20 in rows\n"
    found = changed((">= least", "> least"), source=LAZY, tests=tests)
    assert lines(found, is_open=True) == [13] and "Rows(" in found[0]["call"]


def test_each_column_of_a_table_of_cases_is_a_step_of_its_own(changed):
    tests = "from fees import *\n\n\ndef test_fee():\n    for weight, least in [(3, 1), (4, 2)]:\n        assert fee(weight) > least\n"
    (found,) = changed(("base, 90", "base, 95"), tests=tests)
    assert "least" not in found["call"]


def test_a_type_that_only_another_test_gives_is_no_odd_input(changed):
    source = 'class Order:\n    def __init__(self, zone):\n        self.zone = zone\n\n\ndef label(order):\n    return f"{order.zone}"\n'
    tests = "from fees import *\n\n\ndef test_label():\n    assert label(Order('EU'))\n\n\ndef test_order():\n    assert Order(None)\n"
    edit = ('f"{order.zone}"', "order.zone.lower()")
    found = changed(edit, claim="label(Order('EU')) == 'eu'", source=source, tests=tests)
    assert [each["call"] for each in found if each["open"]] == ["label(Order(None))"]


@slow
def test_one_crash_that_several_lines_mend_is_one_finding(changed):
    source = "".join(f"def {name}(text):\n    return text[0] if text else text.size\n" for name in "ab")
    tests = "from fees import *\n\n\ndef test_both():\n    assert a('ab') == b('ab')\n"
    found = changed(("text.size", "''"), source=source, tests=tests)
    assert [each["current"] for each in found] == ["raises AttributeError"]
