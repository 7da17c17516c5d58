"""Each parser, on seeded mutations of good input. For a longer search, set FUZZ_ROUNDS."""

import contextlib
import json
import os
import random
import re
import tomllib
from pathlib import Path
from types import SimpleNamespace

import httpx
import msgspec
import pytest

from audition import settings
from audition.cli.hook_events import parse_event
from audition.errors import InvalidReply, Refusal
from audition.guest.audition_guest.messages import Job
from audition.model.agreement import Check, Disagreement
from audition.model.checks import Selection, Verdict
from audition.model.code import Scope, Target
from audition.model.run import Origin
from audition.model.samples import Message, Prompt
from audition.platform.launch import Exit
from audition.present.records import record_markdown
from audition.python.calls import code_to_try
from audition.python.locate import read_module
from audition.python.replies import read_reply
from audition.python.text import decode, parse
from audition.sampling.client.connection import Connection
from audition.sampling.endpoint import remote_endpoint
from audition.sampling.faults import Fault
from audition.service import targets
from audition.service.answering.answer import Choice, as_test
from audition.service.answering.questions import Question
from audition.service.checkout import Checkout
from audition.service.records.requests import request_from
from audition.service.runs.candidates import candidate_of
from audition.service.setup import edits
from audition.service.setup.agents import AGENTS
from audition.settings import Settings
from audition.storage.record.statement import from_line
from audition.testing.running.report import Report
from audition.testing.selecting.plan import Plan
from fake_model import stream

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 300))
PYTHON = [*"()[]:;,#@\\\t\r\n\x0c\0\u2028\ud800é", "\n    ", "\\\n", "'''", "```", "\n```\n", "...", "def ", "</think>"]
PYTHON += ["class C:", "import a.b", "global LIMIT", "yield", "async ", "if x:", "+1" * 600, "# coding: ascii\n"]
JSON = [*"{}[],:\n", "null", "true", "-1", "1e999", "9" * 30, '""', '"\\ud800"', "[]", "{}", "[" * 700 + "]" * 700]
JSON += ['{"a":' * 3000 + "1" + "}" * 3000, "\ud800"]
MODULE = '''\
"""Words."""
import os
LIMIT = 3

class C:
    @staticmethod
    def f(self, x):  # note
        """Does things."""
        return x

def other(): pass
'''
REPLIES = [
    "Here:\n```python\nimport re\nfrom a import (b,\n  c)\n\nK = 2\ndef g(y):\n    return y * K\n\n"
    "def f(self, x):\n    '''Doc.'''\n    if x:  # why\n        return g(re.sub(b, '''a\n b''', x))\n    return math.pi\n```\n",
    "<think>so</think>\nclass C:\n\tN = 1\n\tdef h(self): return self.N\n\tdef f(self, x):\n\t\tx = 1; y = 2\n\t\treturn self.h()\nDone.",
    "    total = x + \\\n        LIMIT\n    return total\n",
]


def mutations(texts, pieces, findings=()):
    yield from findings
    chance = random.Random(0)
    for _ in range(ROUNDS):
        parts = re.findall(r'"[^"\n]*"|\w+| +|.', chance.choice(texts), re.S)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(parts))
            parts[at : at + chance.choice((0, 1, 1, 3))] = [
                chance.choice((chance.choice(pieces), chance.choice(parts), ""))
            ]
        yield "".join(parts)


def as_bytes(text):
    return text.encode(errors="surrogatepass")


def put_in(reply, source, scope=Scope.BODY):
    read_module("m.py", decode(source.encode(), "m.py")).named("C.f")  # as a run does first
    files, targets = SimpleNamespace(paths=["m.py"], read={"m.py": source.encode()}.get), [Target("m.py", "C.f")]
    candidate = candidate_of(Origin(), read_reply(reply, targets, scope, files).edits, targets)
    (edit,) = candidate.edits
    compile(edit.after, "m.py", "exec")
    assert (read_module("m.py", decode(edit.after, "m.py")).named("C.f").text,) == candidate.texts
    assert candidate.program and candidate.unchanged in (True, False)


def test_a_last_line_that_ends_in_a_backslash():
    with pytest.raises(InvalidReply, match="syntax error"):
        put_in("    return x \\\n\n", MODULE)


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("scope", Scope)
def test_a_reply_is_invalid_or_lands_whole(scope):
    for reply in mutations(REPLIES, PYTHON):
        with contextlib.suppress(InvalidReply):
            put_in(reply, MODULE, scope)


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_a_module_is_refused_or_takes_the_reply_whole():
    for source in mutations([MODULE], PYTHON):
        try:
            compile(source, "m.py", "exec")
        except (SyntaxError, ValueError, RecursionError):
            continue
        with contextlib.suppress(InvalidReply, Refusal):
            put_in(REPLIES[len(source) % len(REPLIES)], source)


STREAMS = {
    "openai": stream(
        {"model": "m", "choices": [{"index": 0, "delta": {"content": "a"}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 2}, "error": None},
    ),
    "anthropic": stream(
        {"type": "message_start", "message": {"model": "m", "content": [], "usage": {"input_tokens": 1}}},
        {"delta": {"type": "text_delta", "text": "a", "stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
    ),
}


@pytest.mark.parametrize("provider", STREAMS)
async def test_a_stream_is_a_fault_or_a_reply_that_can_be_stored(provider, monkeypatch):
    async def answer(_transport, _request):
        return httpx.Response(200, content=as_bytes(body))

    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", answer)
    connection = Connection(remote_endpoint(Settings(provider, "http://127.0.0.1/v1")), temperature=1)
    good = STREAMS[provider]
    findings = good.replace(": 2}", ": -2}"), good.replace('"m"', '"\\ud800"'), "[" * 700 + "]" * 700
    for body in mutations([good], JSON, findings):
        replies = []
        with contextlib.suppress(Fault):
            await connection.ask("m", Prompt((Message("user", "?"),)), 1, 9, replies.append)
        for reply in replies:
            assert msgspec.json.decode(msgspec.json.encode(reply), type=type(reply)) == reply, body
            assert min(reply.input_tokens, reply.output_tokens) >= 0, body
    await connection.aclose()


@pytest.mark.parametrize("name", ["record-v1", "record-v1-extended", "record-v2"])
def test_a_record_is_passed_over_or_can_be_shown_and_rerun(name):
    for line in mutations([(Path(__file__).parent / f"formats/{name}.json").read_text()], JSON):
        if record := from_line(as_bytes(line)):
            assert record_markdown(record) and request_from(record).from_record


def test_damaged_events_never_turn_a_failure_into_a_pass():
    events = [("Collected", {"tests": ["a", "b"]})]
    for test, ending in (("a", "passed"), ("b", "failed")):
        events += [("Started", {"test": test, "hits": 0}), ("Finished", {"test": test, "ending": ending})]
    text = "\n".join(f"{name} {json.dumps(fields)}" for name, fields in [*events, ("Ended", {"status": 1})])
    plan = Plan(Selection(("a", "b")), Job(known=("a", "b")), Report(Exit(0, ""), 0))
    assert plan.outcome(Report(Exit(1, ""), 0).read(as_bytes(text))).passed == 1  # undamaged, they are understood
    for damaged in mutations([text], JSON, [JSON[-2]]):
        assert plan.outcome(Report(Exit(1, ""), 0).read(as_bytes(damaged))).verdict is not Verdict.PASSED, damaged


TOML = [*"[]{}=.,#'\"\n\r\0", "\r\n", "\ufeff", "\ud800", '"\\u0000"', "inf", "true", "-1", "1979-05-27", "9" * 5000]
TOML += ["[" * 2000 + "]" * 2000, "[]", "{}", '"""', "audition", "mcp_servers"]
SETTINGS = """\
samples = 4  # few
timeout = 1.5
scope = "file"
effort = "low"
command = "llm -s 'be brief'"
checks = ["ruff check", "mypy"]
env = {A = "b"}
"""


def test_settings_are_refused_or_usable(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "audition").mkdir()
    files = tmp_path / "audition/config.toml", tmp_path / "pyproject.toml"
    for file, good in zip(files, (SETTINGS, f"[tool.audition]\n{SETTINGS}"), strict=True):
        for text in mutations([good], TOML):
            file.write_bytes(as_bytes(text))
            with contextlib.suppress(Refusal):
                found, _ = settings.load(settings.project_file(tmp_path, tmp_path))
                assert "\0" not in "".join((*found.command, *found.checks, *found.env, *found.env.values())), text
                assert 1 <= found.samples <= 256 and 0 < (found.timeout or 1) <= 86_400, text
        file.unlink()


def test_a_stop_event_is_refused_or_names_folders():
    event = {"hook_event_name": "stop", "cwd": "a", "workspace_roots": ["b"], "loop_count": 0, "status": "completed"}
    for text in mutations([json.dumps(event)], [*JSON, '"\\u0000"', "\ufeff"]):
        with contextlib.suppress(Refusal):
            assert all(Path(folder).resolve() for folder in parse_event(as_bytes(text)).folders)


@pytest.mark.parametrize(
    ("agent", "path", "good"),
    [
        ("claude", ".mcp.json", '{"mcpServers": {"other": {"command": "x", "args": []}}, "n": 1}'),
        ("codex", ".codex/hooks.json", '{"hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}, "n": 1}'),
        ("codex", ".codex/config.toml", '# note\nn = 1\n[mcp_servers.other]\ncommand = "x"\n[more]\na.b = [1]\n'),
        ("codex", ".codex/config.toml", 'mcp_servers = {other = {command = "x"}}\nn = 1\n'),
    ],
    ids=["servers", "hooks", "tables", "inline tables"],
)
def test_an_agents_file_is_refused_or_keeps_all_that_it_held(agent, path, good):
    def after(change, content, *more):
        forgetful = SimpleNamespace(recall=lambda *_: None)
        checkout = SimpleNamespace(saved_content={path: content}.get, store=forgetful)
        return {edit.path: edit.after for edit in change(checkout, AGENTS[agent], *more)}.get(path, content)

    def meaning(content):
        text = (content or b"").decode("utf-8-sig")
        found = tomllib.loads(text) if path.endswith(".toml") else json.loads(text.strip() or "{}")
        return {name: value for name, value in found.items() if value not in ({}, {"Stop": []})}

    for text in mutations([good], TOML if path.endswith(".toml") else JSON):
        with contextlib.suppress(Refusal):
            without = after(edits.removing, as_bytes(text))
            added = after(edits.adding, without, ["audition"], [])
            assert b"audition" in added and after(edits.adding, added, ["audition"], []) == added, text
            assert meaning(after(edits.removing, added)) == meaning(without), text


def test_code_to_try_is_refused_or_parses():
    for text in mutations(["f(1, 'a')", "  c = C()\r\n  c.f([2])\r\n"], PYTHON):
        with contextlib.suppress(Refusal):
            assert parse(code_to_try(text)).body


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
async def test_an_answer_is_refused_or_makes_a_test_that_compiles(make):
    checkout = await Checkout.open(make({"m.py": MODULE}).root)
    question = Disagreement("other()", {"A": "1"}, {"A": Check("assert other() == 1")})
    good = ["[1.5, 'a', LIMIT, os.sep]", "raises ValueError('no')", "(KeyError, C)", "None"]
    for text in mutations(good, [*PYTHON, "*", "await "], ["(yield)", "*os", "await os", "1" + "+1" * 400]):
        with contextlib.suppress(Refusal):
            body = as_test(
                checkout, Question("q1", Target("m.py", "other"), question, {}), Choice.of("Neither", text)
            ).body
            compile(body, "test_m.py", "exec")


async def test_a_target_is_refused_or_names_functions(make, monkeypatch):
    monkeypatch.chdir(make({"m.py": MODULE}).root)
    checkout = await Checkout.open(Path.cwd())

    async def the_same_checkout(_):  # git would be asked the same in every round
        return checkout

    monkeypatch.setattr(Checkout, "open", the_same_checkout)
    pieces = [*"/.:#\n\0 ٣", "::", "..", "0", "-1", "9" * 5000, "\udcff", "\ud800"]
    for text in mutations(["m.py::C.f", "./m.py:8", "m.py::C::f", "prices.py"], pieces):
        with contextlib.suppress(Refusal, OSError):  # the command words both
            _, found = await targets.locate([text])
            assert found and checkout.parsed(found)
