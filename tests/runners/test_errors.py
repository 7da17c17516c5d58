"""A failure to import shows the runner's own error, with the project's file and line."""

import pytest

from audition.testing.running.errors import last_words, placed_error

APP = "HOOKS = [lambda x: show(x)]\n\n\ndef show(x):\n    return str(x)\n"
CASE = "import unittest\nimport app\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        app.show(1)\n"
CHAINED = """\
Found 2 test(s).
Traceback (most recent call last):
  File "/env/lib/python3.11/site-packages/psycopg/connection.py", line 9, in connect
    raise error
psycopg.OperationalError: inner

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "my site/apps.py", line 7, in ready
    load()
    ^^^^^^
  File "<frozen importlib._bootstrap>", line 1204, in _gcd_import
  File "/env/lib/python3.11/site-packages/django/db/utils.py", line 91, in __exit__
    raise error
django.db.utils.OperationalError: Connection refused
\tIs the server running?
"""
LOGGED = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    f()\nKeyError: 1\n'
PYTESTS = """\
tests/test_a.py:1: in <module>
    import a
a.py:4: in <module>
    Settings()
../../env/lib/python3.11/site-packages/pydantic/main.py:9: in __init__
    validate()
E   ValidationError: 1 validation error for Settings
E   key
E       For further information, see the docs
"""
SYNTAX = """\
tests/test_a.py:1: in <module>
    import a
E     File "a.py", line 3
E       def f(:
E             ^
E   SyntaxError: invalid syntax
"""


@pytest.mark.parametrize(
    ("output", "said"),
    [
        (CHAINED, "django.db.utils.OperationalError: Connection refused (at my site/apps.py:7)"),
        (PYTESTS, "ValidationError: 1 validation error for Settings (at a.py:4)"),
        (SYNTAX, "SyntaxError: invalid syntax (at a.py:3)"),
        (f"{LOGGED}CommandError: Conflicting migrations\nTo fix them, merge", "CommandError: Conflicting migrations"),
        (f"{LOGGED}pytest: error: no such option\n  rootdir: .", "pytest: error: no such option"),
        (
            "SystemCheckError: Issues:\n\nERRORS:\nshop.Item: (fields.E120)",
            "SystemCheckError: Issues: ERRORS: shop.Item: (fields.E120)",
        ),
        ("", "no output"),
    ],
)
def test_last_words(output, said):
    assert last_words(output) == said


def test_a_message_without_a_traceback_is_left_alone():
    assert placed_error("import file mismatch:\nimported module 'a' has another path") is None


@pytest.mark.parametrize(
    "files",
    [{}, {"tests/conftest.py": "import app\n"}, {"pytest.ini": None, "tests/__init__.py": ""}],
    ids=["pytest", "conftest", "unittest"],
)
def test_a_review_places_a_broken_import(make, files):
    project = make({"app.py": APP, "tests/test_prices.py": None, "tests/test_app.py": CASE, **files})
    project.write({"app.py": APP.replace("lambda x: show(x)", "show")})
    review = project.audition("review")
    assert review.code == 1 and "NameError: name 'show' is not defined (at app.py:1)" in review.text
