"""A version that alone varies differs, and what applications do shows in a whole review."""

import textwrap

import pytest

from audition.behaviour.steps import gives_none_in_a_set

slow = pytest.mark.slow


@pytest.fixture
def reviewed(small):
    def review(old, new, tests, *flags, packages=(), seconds=5):
        """The differences, once `m.py` has gone from `old` to `new`."""
        project = small(old, tests)
        if packages:
            project.install(*packages)
        project.project.env["AUDITION_COMPARE_SECONDS"] = str(seconds)
        project.project.write({"m.py": textwrap.dedent(new).strip() + "\n"})
        return project.project.audition("review", *flags)["candidates"][0]["differs_from_current"]

    return review


def open_kinds(differences):
    return [difference["kind"] for difference in differences if difference["open"]]


CART = "class Cart:\n    {}\n    def add(self, item):\n        self.items.append(item)\n        return len(self.items)"
UNSTEADY = {
    "a default that is kept": (
        "def f(tag, tags=None):\n    tags = tags or {}\n    tags[len(tags)] = tag\n    return tags",
        "def f(tag, tags={}):\n    tags[len(tags)] = tag\n    return tags",
        "assert f('a') == {0: 'a'}",
    ),
    "a list that the class shares": (
        CART.format("def __init__(self):\n        self.items = []"),
        CART.format("items = []\n    def __init__(self):\n        pass"),
        "assert Cart().add('tea') == 1",
    ),
    "a generator that is spent": (
        "WORDS = [word.upper() for word in 'ab']\ndef f(word):\n    return word in WORDS",
        "WORDS = (word.upper() for word in 'ab')\ndef f(word):\n    return word in WORDS",
        "assert f('A')",
    ),
    "a draw": (
        "import random\ndef f(hosts):\n    return hosts[0]",
        "import random\ndef f(hosts):\n    return random.choice(hosts)",
        "assert f(['a'])",
    ),
    "the time": (
        "import time\ndef f(name):\n    return f'{name} 0'",
        "import time\ndef f(name):\n    return f'{name} {time.time_ns()}'",
        "assert f('a')",
    ),
    "a token that stands still": (
        "import uuid\ndef f(name):\n    return name + uuid.uuid4().hex",
        "import uuid\ndef f(name):\n    return name + uuid.UUID(int=0).hex",
        "assert f('a')",
    ),
}


@slow
@pytest.mark.parametrize("case", UNSTEADY)
def test_what_varies_in_one_version_alone_is_a_difference(reviewed, case):
    assert "result" in open_kinds(reviewed(*UNSTEADY[case]))


@slow
def test_drawing_otherwise_where_the_base_draws_too_is_noise(reviewed):
    old = "import random\ndef f(hosts):\n    return hosts[int(random.random() * len(hosts))]"
    new = "import random\ndef f(hosts):\n    return hosts[random.randrange(len(hosts))]"
    assert "result" not in [
        found["kind"] for found in reviewed(old, new, "assert f(['a', 'b'])") if "raises" not in str(found)
    ]


@slow
def test_an_order_that_comes_of_hashing_is_noise(reviewed):
    old, tests = "def f(words):\n    return list(set(words))", "assert f(['a'])"
    call = "f(['ab', 'cd', 'ef', 'gh', 'ij', 'kl'])"
    assert reviewed(old, old.replace("(words))", "(words))[::-1]"), tests, "--try", call, seconds=0) == []


def test_a_set_whose_order_rests_on_an_address_is_recognised():
    assert gives_none_in_a_set("f(set(['a', None]))") and gives_none_in_a_set("x = {(1, None), 2}")
    assert not gives_none_in_a_set("f({'a'}, [None], {'b': None})")


GROWING = {
    "a list for a set": (
        "def f(old, new):\n    known = set(old)\n    return [name for name in new if name not in known]",
        ("set(old)", "list(old)"),
        "assert f(['a', 'b'], ['c', 'a']) == ['c']",
    ),
    "in a generator": (
        "def f(rows):\n    seen = {}\n    for row in rows:\n        yield row['id'] in seen\n        seen[row['id']] = 1",
        ("in seen", "in list(seen)"),
        "assert list(f([{'id': 1}, {'id': 1}])) == [False, True]",
    ),
    "over many calls": (
        "class Bag:\n    def __init__(self):\n        self._all = {}\n    def add(self, n):\n"
        "        if n not in self._all:\n            self._all[n] = 1\n        return len(self._all)",
        ("not in self._all", "not in list(self._all)"),
        "bag = Bag()\nassert bag.add(1) == 1",
    ),
}


@slow
@pytest.mark.parametrize("case", GROWING)
def test_time_that_grows_faster_is_an_open_cost(reviewed, case):
    old, edit, tests = GROWING[case]
    assert "cost" in open_kinds(reviewed(old, old.replace(*edit), tests))


@slow
def test_time_that_grows_slower_is_a_minor_one(reviewed):
    new, edit, tests = GROWING["in a generator"]
    costs = [found for found in reviewed(new.replace(*edit), new, tests) if found["kind"] == "cost"]
    assert [found["open"] for found in costs] == [False]


@slow
def test_code_that_is_only_some_times_slower_has_no_other_cost(reviewed):
    old = "def f(numbers):\n    return sum(numbers)"
    new = "def f(numbers):\n    total = 0\n    for number in numbers:\n        total = total + number\n    return total"
    assert "cost" not in [found["kind"] for found in reviewed(old, new, "assert f([1, 2]) == 3")]


SHOP = """
    import sqlite3
    def connect():
        db = sqlite3.connect(':memory:')
        db.execute('create table items(name)')
        return db
    def add(db, name):
        db.execute('insert into items values (?)', [name])
    def names(db):
        return [name for _, name in db.execute('select rowid, name from items').fetchall()]
"""


@slow
def test_a_query_for_each_row_is_open_though_the_test_has_one_row(reviewed):
    each = "[db.execute('select name from items where rowid = ?', [row]).fetchone()[0] for row, _ in"
    tests = "db = connect()\nadd(db, 'tea')\nassert names(db) == ['tea']"
    found = reviewed(SHOP, SHOP.replace("[name for _, name in", each), tests)
    assert [(each["kind"], each["open"], each["current"]) for each in found] == [("cost", True, "1 query")]


@slow
@pytest.mark.parametrize("seconds", [0, 2])
def test_a_changed_result_hides_no_lost_signal(reviewed, seconds):
    old = (
        "import blinker\npaid = blinker.Signal()\ndef pay(total):\n    paid.send('shop', total=total)\n    return total"
    )
    new = "import blinker\npaid = blinker.Signal()\ndef pay(total):\n    return total + 1"
    found = reviewed(old, new, "assert pay(2)", packages=["blinker"], seconds=seconds)
    assert {"result", "effect"} <= set(open_kinds(found))


@slow
def test_a_log_line_that_a_test_captures_stays_minor(reviewed):
    old = "import logging\ndef f(n):\n    logging.getLogger().error('got %s', n)\n    return n"
    tests = "def test_it(caplog):\n    assert f(1) == 1\n    assert 'got' in caplog.text"
    assert [(each["kind"], each["open"]) for each in reviewed(old, old.replace("%s", "%s!"), tests)] == [("log", False)]


PAGE = """
    class Response:
        def __init__(self, status_code, headers):
            self.status_code, self.headers, self.content = status_code, headers, 'page ' * 50
    def page(user):
        headers = {'Type': 'text'}
        headers['Vary'] = 'Cookie'; status = 200 if user else 403
        return Response(status, headers)
"""


@slow
def test_a_lost_check_is_shown_by_the_status_and_not_by_a_header(reviewed):
    new = PAGE.replace("headers['Vary'] = 'Cookie'; status = 200 if user else 403", "status = 200")
    first, *_ = reviewed(PAGE, new, "assert page(1).status_code == 200")
    assert (first["current"], first["candidate"]) == ("403", "200")


@slow
def test_candidates_that_only_log_otherwise_share_a_group(small):
    project = small("import logging\ndef f(n):\n    return n", "assert f(1)")
    run = project.compare("f", "logging.info('a')\nreturn n", "logging.info('b')\nreturn n")
    assert [candidate["group"] for candidate in run["candidates"]] == ["A", "A"] and not run["disagreements"]
    assert [found["kind"] for found in run["candidates"][0]["differs_from_current"]] == ["log"]
