"""What a prompt holds, and what it must not."""

import subprocess
import sys
from textwrap import dedent

import pytest

from audition.errors import Refusal
from audition.model import digest
from audition.model.checks import CaseResult, Ending, Outcome, Verdict
from audition.model.code import Change
from audition.model.run import Candidate, Request
from audition.model.samples import Reply
from audition.python.locate import read_module
from audition.sampling.budget import tokens_in
from audition.sampling.context.secrets import is_secret_file, redact
from audition.sampling.prompt import Brief, build_prompt, inputs_prompt, revision_prompt
from audition.settings import Secret, Settings

HOSTED = Settings(provider="openai")
STUB = 'def total(cart):\n    """The sum to pay."""\n    raise NotImplementedError\n'
TESTS = """
    from shop import total

    def test_empty():
        assert total([]) == 0

    class TestFull:
        def test_two(self):
            assert total([1, 2]) == 3

    def test_other():
        assert subtotal([]) == "unrelated"
"""


def brief(files, target="shop.py::total", ignored=(), **fields):
    files = {path: dedent(text) for path, text in {"shop.py": STUB, **files}.items()}
    path, name = target.split("::")
    module = read_module(path, files[path])
    paths = [path for path in files if path not in ignored]
    return Brief(module, module.named(name), fields.pop("request", Request()), paths, files.get, **fields)


def text(files, settings=HOSTED, **options):
    return build_prompt(brief(files, **options), settings).messages[0].content


def test_the_function_its_tests_and_the_users_words():
    request = Request(instruction="Use no loop.", examples=("total([5]) == 5",))
    prompt = build_prompt(brief({"tests/test_shop.py": TESTS, "other.py": ""}, request=request), HOSTED)
    [message] = prompt.messages
    for words in ("def total(cart):", "The sum to pay.", "total([1, 2]) == 3", "Use no loop.", "total([5]) == 5"):
        assert words in message.content
    assert "unrelated" not in message.content and "NotImplementedError" not in message.content
    assert prompt.context == {"shop.py": digest(STUB), "tests/test_shop.py": digest(dedent(TESTS))}
    assert prompt.prefill == ""


def test_the_embedded_model_continues_the_signature():
    source = "class Cart:\n    @property\n    async def total(self) -> int:  # cents\n        ...\n"
    prompt = build_prompt(brief({"shop.py": source}, "shop.py::Cart.total"), Settings())
    assert prompt.prefill == "```python\nasync def total(self) -> int:"
    source = 'def total(cart):\n    """Sum.\n\n    At length.\n    """\n'
    assert build_prompt(brief({"shop.py": source}), Settings()).prefill == f"```python\n{source.rstrip()}"


def test_failing_tests_come_first_with_their_errors():
    failure = CaseResult("tests/test_shop.py::TestFull::test_two[a::b]", Ending.FAILED, "assert 0 == 3")
    ids = ["shop.py::shop.total", "README.md::README.md", "gone.py::test_x", "tests/test_shop.py::test_empty"]
    files = {"shop.py": "def total(cart):\n    return 0\n", "tests/test_shop.py": TESTS}
    prompt = text(files, tests=ids, failures=[failure])
    assert prompt.index("def test_two") < prompt.index("def test_empty")
    assert "assert 0 == 3" in prompt and prompt.count("return 0") == 1


def test_an_excluded_test_is_not_shown():
    prompt = text({"tests/test_shop.py": TESTS}, request=Request(excluded=("tests/test_shop.py::TestFull",)))
    assert "test_empty" in prompt and "test_two" not in prompt


def test_a_method_gets_the_tests_of_its_own_class():
    files = {
        "shop.py": "class Cart:\n    def total(self): ...\n",
        "tests/test_shop.py": "def test_bill():\n    assert Bill().total()\n",
        "tests/test_z.py": "def test_cart():\n    assert Cart().total()\n",
    }
    prompt = text(files, target="shop.py::Cart.total")
    assert "test_cart" in prompt and "test_bill" not in prompt


def test_a_private_function_gets_the_tests_of_its_callers():
    source = "def _add(a, b): ...\n\ndef total(cart):\n    return _add(*cart)\n"
    assert "total([1, 2]) == 3" in text({"shop.py": source, "tests/test_shop.py": TESTS}, target="shop.py::_add")


@pytest.mark.parametrize(
    ("imports", "use"),
    [
        ("from pkg.rates import VAT", "VAT"),
        ("from .rates import VAT as tax", "tax"),
        ("from . import rates", "rates.VAT"),
        ("import pkg.rates", "pkg.rates.VAT"),
        ("import pkg.rates as r", "r.VAT"),
        ("from pkg import VAT", "VAT"),
        ("from .rates import *", "VAT"),
        ("", "0\n    from .rates import VAT\n    VAT"),
    ],
)
def test_a_name_is_followed_through_any_import(imports, use):
    files = {
        "src/pkg/__init__.py": "from .shop import *\nfrom .rates import VAT\n",
        "src/pkg/rates.py": "from . import VAT\nBASE = 17\nVAT = BASE + 2\nUNUSED = 99\n",
        "src/pkg/shop.py": f"{imports}\ndef total(cart):\n    return {use}\n",
    }
    prompt = text(files, target="src/pkg/shop.py::total")
    assert "VAT = BASE + 2" in prompt and "BASE = 17" in prompt and "UNUSED" not in prompt


def test_a_method_gets_its_class_and_its_bases():
    files = {
        "base.py": """
            class Priced:
                def rounded(self, value):
                    return round(value, 2)
                def other(self):
                    return "a body that is not needed"
        """,
        "shop.py": """
            from base import Priced
            class Cart(Priced):
                def __init__(self):
                    self.lines = []
                def total(self):
                    return self.rounded(sum(self.lines))
        """,
    }
    prompt = text(files, target="shop.py::Cart.total")
    assert all(words in prompt for words in ("self.lines = []", "round(value, 2)", "def other(self)"))
    assert "not needed" not in prompt and prompt.count("def total") == 1


def test_a_stub_gets_what_its_words_module_and_tests_refer_to():
    files = {
        "parts.py": "class Line:\n    cents: int\nclass Coupon:\n    off: int\ndef net(x):\n    return x - 1\n",
        "shop.py": 'import parts\nfrom parts import Line\nFEE = 3\ndef total(cart):\n    """See parts.net."""\n',
        "tests/conftest.py": "import pytest, parts\n@pytest.fixture\ndef cart():\n    return [parts.Coupon()]\n",
        "tests/test_shop.py": "from shop import total\ndef test_it(cart, tmp_path):\n    assert total(cart)\n",
    }
    prompt = text(files)
    assert all(words in prompt for words in ("cents: int", "FEE = 3", "x - 1", "def cart():", "off: int"))


def test_comments_are_instructions():
    source = """
        # audition: not this function's
        LIMIT = 1

        # audition: above
        @cached
        def total(cart):  # audition: beside
            "# audition: a string"

            # Audition: below

        # audition: the next one's
        def other(): ...
    """
    asked = text({"shop.py": source}, request=Request(instruction="given"))
    assert asked.rpartition("```")[2].strip().split("\n\n")[:-1] == ["above", "beside", "below", "given"]


def test_conventions_come_from_the_folders_above():
    files = {"AGENTS.md": "Root rule.", "a/AGENTS.md": "Near rule.", "b/AGENTS.md": "Far rule.", "a/shop.py": STUB}
    prompt = text(files, target="a/shop.py::total")
    assert "Root rule." in prompt and "Near rule." in prompt and "Far rule." not in prompt


def test_a_requested_file_is_sent_without_its_credentials():
    prompt = text({"app.yml": "mode: strict\npassword: swordfish\n"}, request=Request(context=("app.yml",)))
    assert "mode: strict" in prompt and "swordfish" not in prompt


@pytest.mark.parametrize("path", ["ignored.txt", "missing.txt", ".env", "image.png"])
def test_a_requested_file_that_cannot_be_sent(path):
    files = {"ignored.txt": "x", ".env": "x", "image.png": "\0"}
    with pytest.raises(Refusal, match=path):
        text(files, ignored=["ignored.txt"], request=Request(context=(path,)))


def test_ignored_files_and_credentials_stay_out():
    files = {
        "local.py": "HOST = 'private-host'\n",
        "conf.py": "API_KEY = 'abcd1234efgh'\nOTHER = 'the-model-key'\n",
        "AGENTS.md": "private-rule",
        "shop.py": "import local, conf\ndef total(cart):\n    return local.HOST, conf.API_KEY, conf.OTHER\n",
    }
    prompt = text(
        files, Settings(provider="openai", api_key=Secret("the-model-key")), ignored=["local.py", "AGENTS.md"]
    )
    assert "API_KEY = " in prompt
    assert not any(words in prompt for words in ("private-", "abcd1234efgh", "the-model-key"))


@pytest.mark.parametrize(
    "line",
    [
        'DB_PASSWORD = "hidden"',
        'secret_key: str = b"hidden"',
        '{"token": "hidden42"}',
        'os.environ["APP_SECRET"] = "hidden"',
        'os.getenv("API_KEY", "hidden")',
        '"postgres://me:hidden@db/shop"',
        '"sk-' + "hidden42" * 3 + '"',
        "-----BEGIN RSA PRIVATE KEY-----\nhidden\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_credentials_are_redacted(line):
    assert "hidden" not in redact(line)


@pytest.mark.parametrize(
    "line",
    [
        'token = "NUMBER"',
        'sort_key = "name"',
        "login(password=password)",
        'if password == "":',
        '["password", "secret"]',
    ],
)
def test_ordinary_code_is_not(line):
    assert redact(line) == line


def test_secret_files_go_by_name():
    secret = [".env", "a/.env.local", "prod.env", "tls.key", "id_rsa", ".aws/config", "secrets.yaml", ".netrc"]
    assert all(map(is_secret_file, secret))
    assert not any(map(is_secret_file, ["env.py", "secrets.py", "keys.md", "environment.yml", "test_credentials.py"]))


@pytest.mark.parametrize("budget", [300, 1000, 8000])
def test_a_large_project_keeps_to_the_budget_and_is_hardly_read(budget):
    helpers = "".join(f"def part_{i}(x):\n" + "    x = x + 1\n" * 30 for i in range(400))
    files = {f"app_{i}/test_{i}.py": "" for i in range(50_000)} | {
        "shop.py": helpers + "def total(cart):\n    return part_1(part_2(cart))\n",
        "tests/test_shop.py": "".join(f"def test_{i}():\n    assert total([{i}])\n" for i in range(500)),
        "AGENTS.md": "A rule.\n" * 5000,
        "notes.md": "A note.\n" * 5000,
    }
    module, read = read_module("shop.py", files["shop.py"]), []
    request = Request(context=("notes.md",))
    large = Brief(module, module.named("total"), request, list(files), lambda path: read.append(path) or files[path])
    prompt = build_prompt(large, Settings(context_tokens=budget)).messages[0].content
    assert tokens_in(prompt) <= budget * 1.05 + 40 and len(read) < 500
    assert all(words in prompt for words in ("def part_2", "def test_0", "A note."))


def test_a_repair_shows_the_candidate_and_its_failures():
    original = build_prompt(brief({}), Settings())
    failure = CaseResult("tests/t.py::test_a", Ending.FAILED, "assert 1 == 0", ">   assert total([]) == 0\nnoise")
    change = Change("    def total(cart):\n        return math.e\n", imports=("import math\n",))
    candidate = Candidate("c1", Reply("chatter"), change, outcome=Outcome(Verdict.FAILED, results=(failure,) * 50))
    revision = revision_prompt(original, candidate, None)
    first, answer, feedback = revision.messages
    assert (first, revision.prefill, revision.context) == (*original.messages, original.prefill, original.context)
    assert answer.content == "```python\nimport math\n\ndef total(cart):\n    return math.e\n```"
    assert all(words in feedback.content for words in ("test_a", "total([]) == 0", "assert 1 == 0", "45 more"))


@pytest.mark.parametrize(
    ("outcome", "words", "expected"),
    [
        (Outcome(Verdict.PASSED), "Make it lazy.", "Make it lazy."),
        (Outcome(Verdict.INVALID, reason="the reply is empty"), None, "the reply is empty"),
        (Outcome(Verdict.FAILED, reason="ruff check", output="F821 undefined name"), None, "F821"),
    ],
)
def test_other_reasons_to_revise(outcome, words, expected):
    revision = revision_prompt(build_prompt(brief({}), HOSTED), Candidate("c1", Reply(), outcome=outcome), words)
    assert expected in revision.messages[-1].content and all(message.content for message in revision.messages)


def test_inputs_are_asked_for_without_results():
    assert "Give no results" in inputs_prompt(brief({}), HOSTED).messages[0].content


def test_the_heavy_libraries_are_imported_late():
    check = "import sys, audition.sampling.prompt, audition.sampling.sampler; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout.split()
    assert {"httpx", "huggingface_hub", "numpy", "xllamacpp"}.isdisjoint(loaded)
