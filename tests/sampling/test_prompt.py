"""What a prompt holds, and what it must not."""

import re
import subprocess
import sys
from textwrap import dedent

import pytest

from audition.errors import Refusal
from audition.model import digest
from audition.model.brief import Brief
from audition.model.checks import CaseResult, Ending
from audition.model.code import FileEdit, Scope, Target
from audition.model.run import Request
from audition.python.comments import comment_instructions
from audition.python.locate import read_module
from audition.sampling import input_prompts
from audition.sampling.budget import tokens_in
from audition.sampling.context.observed import Observed, ObservedCall
from audition.sampling.context.secrets import is_secret_file, redact
from audition.sampling.context.sections import PromptInputs
from audition.sampling.prompt import Attempt, build_prompt, inputs_prompt, revision_prompt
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


def inputs_for(files, target="shop.py::total", ignored=(), scope=Scope.BODY, instruction=None, **fields):
    files = {path: dedent(text) for path, text in {"shop.py": STUB, **files}.items()}
    names = [name.split("::") for name in target.split()]
    modules = {path: read_module(path, files[path]) for path, _ in names}
    targets = [(modules[path], modules[path].named(name)) for path, name in names]
    paths = [path for path in files if path not in ignored]
    return PromptInputs(
        targets, scope, instruction, fields.pop("request", Request()), paths, files.get, Observed(**fields)
    )


def text(files, settings=HOSTED, **options):
    return build_prompt(inputs_for(files, **options), settings).messages[0].content


def test_the_function_its_tests_and_the_users_words():
    request = Request(examples=("total([5]) == 5",))
    prompt = build_prompt(
        inputs_for({"tests/test_shop.py": TESTS, "other.py": ""}, instruction="Use no loop.", request=request), HOSTED
    )
    [message] = prompt.messages
    for words in ("def total(cart):", "The sum to pay.", "total([1, 2]) == 3", "Use no loop.", "total([5]) == 5"):
        assert words in message.content
    assert "unrelated" not in message.content and "NotImplementedError" not in message.content
    assert prompt.context == {"shop.py": digest(STUB), "tests/test_shop.py": digest(dedent(TESTS))}
    assert prompt.prefill == ""


def test_the_embedded_model_continues_the_signature():
    source = "class Cart:\n    @property\n    async def total(self) -> int:  # cents\n        ...\n"
    prompt = build_prompt(inputs_for({"shop.py": source}, "shop.py::Cart.total"), Settings())
    assert prompt.prefill == "```python\nasync def total(self) -> int:"
    source = 'def total(cart):\n    """Sum.\n\n    At length.\n    """\n'
    assert build_prompt(inputs_for({"shop.py": source}), Settings()).prefill == f"```python\n{source.rstrip()}"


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


def test_only_tests_that_judge_it_are_shown_the_telling_first_and_no_two_alike():
    passing_through = "".join(f"def test_page_{n}():\n    assert render('page')\n" for n in range(30))
    tests = passing_through + "def test_total_of_none():\n    assert total([]) == 0\ndef test_name():\n    'total'\n"
    ids = [f"tests/test_shop.py::test_{name}" for name in (*(f"page_{n}" for n in range(30)), "total_of_none")]
    shown = re.findall(r"def (test\w+)", text({"tests/test_shop.py": tests}, tests=ids))
    assert shown == ["test_total_of_none", "test_page_0"]


def test_the_same_values_in_another_order_are_another_case():
    cases = ("[5, 0]) == 5", "[0, 5]) == 5", "[-5, 5]) == 0")
    tests = "".join(f"def test_{n}():\n    assert total({case}\n" for n, case in enumerate(cases))
    assert all(case in text({"tests/test_shop.py": tests}) for case in cases)


def test_a_test_comes_with_its_class_and_all_that_it_inherits_or_uses():
    files = {
        "tests/base.py": """
            class Base:
                def setUp(self):
                    self.cart = self.make_cart()
                def make_cart(self):
                    return ["made by the base"]
                def idle(self):
                    return "not needed"
                def test_inherited(self):
                    assert total(self.cart) == RATE
                def test_unrelated(self): ...
        """,
        "tests/test_shop.py": """
            from tests.base import Base
            ABROAD = {"CURRENCY": "EUR"}
            @override_settings(**ABROAD)
            class Abroad(Base):
                fixtures = ["rates.json"]
        """,
    }
    prompt = text(files, tests=["tests/test_shop.py::Abroad::test_inherited"])
    assert "@override_settings(**ABROAD)\nclass Abroad(Base):\n    fixtures = " in prompt
    assert all(words in prompt for words in ('"CURRENCY": "EUR"', "made by the base", "    def test_inherited"))
    assert "not needed" not in prompt and "test_unrelated" not in prompt


def test_callers_that_ran_are_shown_with_the_errors_that_they_catch():
    caller = "from errors import Empty\ndef pay(cart):\n    try:\n        return total(cart)\n    except Empty:\n        return 7\n"
    files = {
        "errors.py": "class Empty(Exception):\n    code = 404\nclass Other(Exception):\n    code = 500\n",
        "views.py": caller,
        "report.py": "def sums(sheet):\n    return sheet.total('a namesake')\n",
    }
    prompt = text(files, ran=[Target("views.py", "pay")])
    assert "return 7" in prompt and "code = 404" in prompt and "500" not in prompt and "namesake" not in prompt


def test_a_stub_gets_its_arguments_classes_its_siblings_and_the_helpers_that_nothing_uses():
    far = "".join(f"def far_{n}():\n    return {n}\n" for n in range(30))
    files = {
        "lines.py": "class Line:\n    def __init__(self):\n        self.cents = 1\n",
        "shop.py": f"def _rounded(x):\n    return x // 5\n{far}def weight(cart):\n    return 'a sibling'\n{STUB}",
    }
    call = ObservedCall("total", {"cart": "[<Line cents=1>]"}, ["Line"])
    prompt = text(files, calls=[call], ran=[Target("lines.py", "Line.__init__")])
    wanted = ("total(cart=[<Line cents=1>])", "self.cents = 1", "a sibling", "x // 5", "far_3,")
    assert [words for words in wanted if words not in prompt] == []


def test_a_long_list_of_cases_gives_way_to_the_tests_body():
    cases = "".join(f"    ([{n}], {n}),\n" for n in range(900))
    test = f"@parametrize('cart, to', [\n{cases}])\ndef test_it(cart, to):\n    assert total(cart) == to\n"
    prompt = text({"tests/test_shop.py": test})
    assert "([1], 1)" in prompt and "assert total(cart) == to" in prompt


def test_an_intent_is_sent_without_its_credentials():
    prompt = text({}, request=Request(intent="It fails with\nDB_PASSWORD=swordfish\nset."))
    assert "It fails with" in prompt and "swordfish" not in prompt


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
    module = read_module("shop.py", dedent(source))
    assert comment_instructions(module, module.named("total")) == ["above", "beside", "below"]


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


def test_a_key_from_the_providers_own_variable_stays_out_too(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-model-key")
    code = "def total(cart):\n    return 'the-model-key'\n"
    differences = input_prompts.first(
        [Brief(Target("shop.py", "total"), [code, STUB], (), (), True)], (), code, (), {}.get, HOSTED
    )
    for prompt in (text({"shop.py": code}), differences.messages[0].content):
        assert "$api_key" in prompt and "the-model-key" not in prompt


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
    large = PromptInputs(
        [(module, module.named("total"))],
        Scope.BODY,
        None,
        request,
        list(files),
        lambda path: read.append(path) or files[path],
    )
    prompt = build_prompt(large, Settings(context_tokens=budget)).messages[0].content
    assert tokens_in(prompt) <= budget * 1.05 + 40 and len(read) < 500
    assert all(words in prompt for words in ("def part_2", "def test_0", "A note."))


def test_a_repair_shows_the_candidate_and_each_failure_whole_and_once():
    diff = "".join(f"E     line {number} of a long diff\n" for number in range(25))
    same = CaseResult(
        "tests/test_shop.py::test_empty", Ending.FAILED, "assert 1 == 0", ">   assert total([]) == 0\nnoise"
    )
    long = CaseResult(
        "tests/test_shop.py::test_other", Ending.FAILED, "they differ", f">   assert subtotal([])\n{diff}"
    )
    code = "```python\nimport math\n\ndef total(cart):\n    return math.e\n```"
    inputs = inputs_for({"tests/test_shop.py": TESTS})
    task, answer, feedback = revision_prompt(inputs, HOSTED, Attempt(code, [same] * 50 + [long]), None).messages
    assert answer.content == code and "unrelated" in task.content
    assert all(words in feedback.content for words in ("test_empty", "assert 1 == 0", "line 24 of", "49 more"))
    assert feedback.content.count("total([]) == 0") == 1 and "noise" not in feedback.content


@pytest.mark.parametrize(
    ("answer", "rejection", "words"),
    [("", None, "Make it lazy."), ("", "the reply is empty", None), ("word\n" * 9000, "ruff check\nF821", None)],
    ids=["words", "empty", "rambling"],
)
def test_other_reasons_to_revise(answer, rejection, words):
    revision = revision_prompt(inputs_for({}), HOSTED, Attempt(answer, (), rejection, not rejection), words)
    assert (rejection or words) in revision.messages[-1].content
    assert all(0 < len(message.content) < 1000 for message in revision.messages)


def test_the_measured_wording_for_one_body():
    task = 'Write the Python function `total` in shop.py.\n\n```python\ndef total(cart):\n    """The sum to pay."""\n```\n\n'
    assert text({}, Settings()) == task + "Reply with the whole function in one code block."
    assert text({}) == task + (
        "Reply with the whole function in one code block. Keep its signature. Put any new imports and helpers in the "
        "same block, above it, and repeat nothing else. Solve the general problem, not only the tests."
    )


def test_several_targets_are_shown_in_their_classes_with_the_tests_of_each():
    files = {
        "shop.py": "class Cart(Base):\n    def __init__(self):\n        pass\n\n    def total(self):\n        pass\n",
        "tax.py": "def vat(x):\n    return 0\n",
        "tests/test_all.py": "def test_a():\n    Cart().total()\ndef test_b():\n    vat(1)\n",
    }
    inputs = inputs_for(files, "shop.py::Cart.total shop.py::Cart.__init__ tax.py::vat")
    prompt = build_prompt(inputs, HOSTED)
    asked = prompt.messages[0].content
    assert "class Cart(Base):\n    def __init__(self):\n\n    def total(self):\n```" in asked
    assert all(words in asked for words in ("Rewrite this Python code in tax.py", "test_a", "test_b", "path alone"))
    assert prompt.reply_tokens > 400 and set(prompt.context) == set(files)
    assert (
        build_prompt(inputs, Settings()).prefill == "```python\n# shop.py\nclass Cart(Base):\n    def __init__(self):"
    )
    assert "whole function" not in revision_prompt(inputs, HOSTED, Attempt("x", passed=True), None).messages[-1].content


def test_a_wide_scope_shows_the_file_whole_if_it_fits():
    source = "# A note.\nPASSWORD = 'swordfish'\n" + STUB
    asked = text({"shop.py": source}, scope=Scope.FILE)
    assert "# A note." in asked and "swordfish" not in asked and "anything in the file" in asked
    assert "# A note." not in text({"shop.py": source + "X = 1\n" * 9000}, scope=Scope.FILE)
    assert build_prompt(inputs_for({}, scope=Scope.FUNCTION), Settings()).prefill == "```python"


def test_context_that_is_nested_too_deeply_is_left_out():
    deep = "+".join(["1"] * 900)
    source = (
        f"X = {deep}\ndef g(a={deep}): return 1\nclass Cart:\n    Y = {deep}\n    Z = 2\n    def total(self): ...\n"
    )
    assert "Z = 2" in text({"shop.py": source}, target="shop.py::Cart.total")


def test_inputs_are_asked_for_without_results():
    assert "Give no results" in inputs_prompt(inputs_for({}), HOSTED).messages[0].content


def test_the_heavy_libraries_are_imported_late():
    check = "import sys, audition.sampling.prompt, audition.sampling.sampler; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout.split()
    assert {"httpx", "huggingface_hub", "numpy", "xllamacpp"}.isdisjoint(loaded)


def test_a_secret_in_changed_lines_outside_functions_stays_out():
    before, after = (f'SECRET_KEY = (\n    "django-insecure-x9f{n}kq83"\n)\nLIMIT = {n}\n'.encode() for n in (1, 2))
    prompt = input_prompts.first([], [FileEdit("shop.py", before, after)], None, (), {}.get, HOSTED)
    assert "+LIMIT = 2" in prompt.messages[0].content and "x9f" not in prompt.messages[0].content
