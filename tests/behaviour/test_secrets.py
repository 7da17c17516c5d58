"""The value of a variable reaches nothing that Audition shows, keeps or writes."""

# ruff: noqa: RUF001  # the masks have these brackets

import base64
import json
import os
import urllib.parse

import pytest

from audition.guest.audition_guest.secret_values import Secrets, as_code
from projects import fenced

TOKEN, OTHER, PASSWORD = "made-up-value-4f9c2b7e1d", "made-up-value-77a0c3e5b9", "pa$s w0rd'\\é"
URL = f"postgres://shop:{urllib.parse.quote(PASSWORD, safe='')}@db.example:5432/shop"
ORDINARY = {
    "LANG": "en_US.UTF-8",
    "USER": "mary-jane",
    "DEBUG": "true",
    "WORKERS": "1",
    "STAGE": "production",
    "SETTINGS": "shop.settings",
    "DATA": "/srv/data-2024",
    "DB_PASSWORD": "password",
    "TOKEN_SECONDS": "3600",
    "USE_AUTH": "false",
    "GIT_AUTHOR_NAME": "Mary Jane",
    "MAX_TOKENS": "100000",
}
SECRETS = Secrets({"SHOP_TOKEN": TOKEN, "UPSTREAM": OTHER, "DATABASE_URL": URL, "SMTP_PASS": "swan", **ORDINARY})


def in_base64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        (f"Bearer {TOKEN}.", "Bearer ‹$SHOP_TOKEN›."),
        (OTHER, "‹$UPSTREAM›"),
        (TOKEN[:-4], "‹$SHOP_TOKEN[0:20]›"),
        (f"'{TOKEN[:5]}...{TOKEN[-6:]}'", "'‹$UPSTREAM[0:5]›...‹$SHOP_TOKEN[18:24]›'"),
        (TOKEN.upper(), "‹$SHOP_TOKEN in upper case›"),
        (TOKEN.encode().hex(), "‹$SHOP_TOKEN in hex›"),
        (str(list(TOKEN)), "[‹$SHOP_TOKEN as a list›]"),
        (URL, "‹$DATABASE_URL›"),
        (PASSWORD, "‹$DATABASE_URL[16:41] unquoted›"),
        (repr(PASSWORD.encode()), 'b"‹$DATABASE_URL[16:41] unquoted as bytes›"'),
        (json.dumps(PASSWORD), '"‹$DATABASE_URL[16:41] unquoted as JSON›"'),
        ("login swan, Swansea swans", "login ‹$SMTP_PASS›, Swansea swans"),
    ],
)
def test_a_secret_is_hidden_however_it_is_written(text, hidden):
    assert SECRETS.hide(text) == hidden


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_password_in_a_basic_header_is_hidden(user):
    hidden = SECRETS.hide(in_base64(f"{user}:{TOKEN}"))
    assert "‹$SHOP_TOKEN in base64" in hidden and len(hidden.partition("‹")[0] + hidden.partition("›")[2]) < 12


def test_ordinary_values_stay_readable():
    text = " ".join((*ORDINARY.values(), "postgres://localhost/other", "made-up", "value"))
    assert SECRETS.hide(text) == text


def test_texts_that_differ_still_differ():
    pieces = [secret[start:end] for secret in (TOKEN, OTHER) for start in range(9) for end in range(9, 25)]
    texts = {"", "$SHOP_TOKEN", *pieces, *map(in_base64, pieces), *map(str.upper, pieces)}
    assert len(set(map(SECRETS.hide, texts))) == len(texts)


@pytest.mark.parametrize("text", [TOKEN, f'{{"it\'s"}}\n\\ {TOKEN}{TOKEN}é'])
def test_a_hidden_text_can_be_written_as_code(text, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    code = as_code(SECRETS.hide(text))
    assert TOKEN not in code and eval(code, {"os": os}) == text


def assert_nowhere(project, *said, secrets=(TOKEN, OTHER)):
    """Neither in what was `said`, nor in any file of the checkout, its repository or the user's home."""
    files = [file for folder in (project.root, project.home) for file in folder.rglob("*") if file.is_file()]
    kept = {str(file): file.read_bytes() for file in files if ".venv" not in file.parts and file.name != ".env"}
    for where, content in {**kept, **{text: text.encode() for text in said}}.items():
        assert not any(secret[-10:].encode() in content for secret in secrets), where


def test_a_difference_in_a_secret_is_shown_answered_and_recorded_without_it(small):
    source = "import os\ndef f(key):\n    return {'Authorization': 'Token ' + key}"
    project = small(source, "assert f(os.environ['SHOP_TOKEN'])")
    project.project.env |= {"SHOP_TOKEN": TOKEN, "AUDITION_ENV": f"UPSTREAM={OTHER}"}
    bodies = [f"return {{'Authorization': 'Token ' + {key}}}" for key in ("os.environ['UPSTREAM']", "''")]
    run = project.compare("f", *bodies)
    question = run["disagreements"][0]
    assert question["call"] == "f(os.environ['SHOP_TOKEN'])"
    assert question["results"]["A"] == """{'Authorization': f"Token {os.environ['UPSTREAM']}"}"""
    assert project.answer(run, 0) == [True, False]
    accepted = project.project.audition("accept", "--with-tests")
    assert accepted.code == 0, accepted.text
    record = project.project.git("notes", "--ref=audition", "show")
    assert_nowhere(project.project, run.text, accepted.text, record)


FAILING = """
    import os, pytest
    def test_it():
        print(os.environ)
        assert f(os.environ['SHOP_TOKEN']) == 'x' * 200
"""


def test_failures_and_checks_show_no_secret(small):
    check = {"pyproject.toml": "[tool.audition]\nchecks = ['sh check.sh']\n"}
    check["check.sh"] = 'grep -q linted m.py && echo "m.py:1: $SHOP_TOKEN" && exit 1\nexit 0\n'
    project = small("def f(key):\n    ...", FAILING, **check).project
    project.env["SHOP_TOKEN"] = TOKEN
    bodies = "return 'y' * 200 + key", "raise ValueError('z' * 270 + key)", "linted = 'x'\n    return linted * 200"
    run = project.run(*(fenced(f"def f(key):\n    {body}") for body in bodies), target="m.py::f")
    shown = [project.audition("show", run["run"], name, as_json=False).text for name in ("c1", "c2", "c3")]
    assert run.verdicts == ["failed"] * 3 and all("$SHOP_TOKEN" in text for text in shown)
    assert_nowhere(project, run.text, *shown)


@pytest.mark.slow
def test_the_search_finds_a_difference_beside_a_secret(small):
    source = """
        import os
        def _sign(key, n, spare=os.environ['UPSTREAM']):
            return key.encode() * (n > 0)
        def f(n):
            return len(_sign(os.environ['SHOP_TOKEN'], n))
    """
    project = small(source, "assert f(2)")
    project.project.env |= {"SHOP_TOKEN": TOKEN, "UPSTREAM": OTHER}
    run = project.search("_sign", "return key.encode() * (n >= 0)")
    assert run["candidates"][0]["differs_from_current"]
    assert project.project.audition("show", as_json=False).code == 0
    assert_nowhere(project.project, run.text)


@pytest.mark.slow
def test_a_variable_from_a_copied_env_file_is_hidden_too(small):
    source = "def f():\n    return open('.env').read().split('\"')[1]"
    project = small(source, "assert f()", **{".gitignore": ".env\n.venv\n", ".env": f'export KEY="{TOKEN}"\n'})
    project.project.env["AUDITION_COPY"] = ".env"
    run = project.compare("f", "return 'none'")
    assert run["candidates"][0]["differs_from_current"]
    assert_nowhere(project.project, run.text)


@pytest.mark.slow
def test_a_secret_in_code_to_try_or_in_a_tests_id_is_hidden(small):
    tests = "import pytest\n@pytest.mark.parametrize('key', [os.environ['UPSTREAM']])\ndef test_it(key):\n    assert f(key, 1)"
    project = small("import os\ndef f(key, n):\n    return n", tests)
    project.project.env |= {"SHOP_TOKEN": TOKEN, "UPSTREAM": OTHER}
    run = project.compare("f", "return abs(n)", flags=("--try", f"f('{TOKEN}', -1)"))
    assert run["candidates"][0]["differs_from_current"][0]["call"] == "f(os.environ['SHOP_TOKEN'], -1)"
    assert project.project.audition("accept", run["run"], "c1").code == 0
    record = project.project.git("notes", "--ref=audition", "show")
    assert "$UPSTREAM" in record and OTHER not in record and TOKEN not in record


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("b'Basic ' + b64encode(b'bo:' + KEY)", "b'Token ' + b64encode(b'bo:' + KEY)"),
        ("''", "KEY.hex()"),
    ],
    ids=["beside it", "its absence"],
)
def test_an_encoded_secret_does_not_keep_an_answer_from_becoming_a_test(small, old, new):
    source = "import os\nfrom base64 import b64encode\nKEY = os.environb[b'SHOP_TOKEN']\ndef f():\n    ..."
    project = small(source, "assert f() is not None")
    project.project.env["SHOP_TOKEN"] = TOKEN
    run = project.compare("f", f"return {old}", f"return {new}")
    assert project.answer(run, 1) == [False, True]
    assert "SHOP_TOKEN" not in project.project.read("tests/test_m.py")


@pytest.mark.slow
def test_a_secret_is_not_spelled_out_in_a_list(small):
    project = small("import os\ndef f(key):\n    ...", "assert f(os.environ['SHOP_TOKEN'])")
    project.project.env["SHOP_TOKEN"] = TOKEN
    run = project.compare("f", "return list(key)", "return list(key.encode())")
    assert all("$SHOP_TOKEN" in result for result in run["disagreements"][0]["results"].values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text"), [("local.toml", f'token = "{TOKEN}"\n'), ("local.json", f'{{"api": {{"token": "{TOKEN}"}}}}')]
)
def test_a_token_in_an_ignored_settings_file_is_hidden_too(make, name, text):
    source = f"def header():\n    return 'Token ' + open({name!r}).read().split('\"')[-2]\n"
    test = "from api import header\n\n\ndef test_header():\n    assert header()\n"
    project = make({".gitignore": ".venv\n__pycache__\nlocal.*\n", "api.py": source, "tests/test_prices.py": test})
    project.write({name: text, "api.py": source.replace("Token", "Bearer")})
    answer = project.audition("review")
    assert answer["candidates"][0]["functions"][0]["behaviour"] == "differs"
    assert TOKEN not in answer.text
