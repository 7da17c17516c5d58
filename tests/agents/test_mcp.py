"""The official SDK's client, on both handshakes."""

import asyncio
import json
import signal
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from projects import LOOSE_TESTS, RIGHT, SOLVED, TARGET, WRONG, Checkout, eventually, reply
from review import vouchers
from review.bags import KEEPS_REPEATS

pytestmark = pytest.mark.slow


def connected(project, mode="legacy"):
    command, *arguments = project.command("mcp", project.root)
    server = StdioServerParameters(command=command, args=arguments, env=project.env, cwd=project.home)
    return Client(server, mode=mode, client_info=Implementation(name="some-agent", version="1"))


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_every_tool_and_a_record_that_names_the_agent(make, mode):
    project = make({"tests/test_prices.py": LOOSE_TESTS})
    async with connected(project, mode) as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert result.is_error == ("error" in result.structured_content), result
            return result.content[0].text, result.structured_content

        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools if tool.annotations.read_only_hint] == ["review", "check", "try", "show"]
        assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["answer", "accept"]
        assert all("folder" in tool.input_schema["properties"] for tool in tools)
        assert "try" in tools[0].input_schema["properties"]

        before, tried = project.state(), {"try": ["discount(1, 200)"]}
        text, run = await call("check", target=TARGET, candidates=[WRONG, RIGHT, reply("return 0")], **tried)
        assert "    discount(1, 200)\n  A: -1.0 (c1)\n  B: 0 (c2)" in text and 'answer="B"' in text
        assert project.state() == before and run.keys() ^ project.audition("show", run["run"]).keys() == {
            "summary",
            "folder",
            "tests",
        }
        assert "assert 0 == 40" in (await call("show", run=run["run"], candidate="c3"))[0]
        assert "did not pass" in (await call("accept", run=run["run"], candidate="c3"))[1]["error"]

        text, run = await call("answer", run=run["run"], answer="b", difference="q1")
        assert "Added a test" in text and "with_tests=true" in text
        _, accepted = await call("accept", run=run["run"], candidate="c2", with_tests=True)
        assert (accepted["commit"], project.git("show", "HEAD:prices.py")) == (project.head, SOLVED)

        project.write({"prices.py": SOLVED.replace("max(0, ", "max(-5, ")})
        text, review = await call("review")
        assert "::test_discount_of_" in text and not review["candidates"][0]["clear"]

    record = project.audition("record")["records"][0]["predicate"]
    assert record["person"] == [] and [(own["agent"], own["did"]) for own in record["agents"]] == [
        ("some-agent", "answered a question"),
        ("some-agent", "chose the recommended candidate"),
    ]


async def test_the_tools_follow_an_agent_into_its_worktree(make):
    project = make()
    worktree = Checkout(project.root / "worktrees/one", project.home)
    project.git("worktree", "add", str(worktree.root))
    project.env |= {"AUDITION_PYTHON": str(project.root / ".venv"), "AUDITION_SANDBOX": "none"}
    async with connected(project) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools if tool.annotations.read_only_hint] == ["show"]  # there is no sandbox

        text = (await client.call_tool("review")).content[0].text
        assert text.startswith(f"In {project.root}\n") and "give `folder`" in text and "Nothing was examined" in text
        assert (await client.call_tool("review", {"folder": "worktrees/misspelt"})).is_error

        there, head = {"folder": "worktrees/one"}, project.head
        run = (await client.call_tool("check", {"target": TARGET, "candidates": [RIGHT]} | there)).structured_content
        assert run["folder"] == str(worktree.root)
        chosen = {"run": run["run"], "candidate": "c1"}
        assert (await client.call_tool("accept", chosen)).is_error
        assert not (await client.call_tool("accept", chosen | there)).is_error
        page = await client.call_tool("show", {"run": run["run"], "field": "tests", "start": 2} | there)
        assert page.structured_content["value"] == ["tests/test_prices.py::test_never_negative"]
    assert (worktree.git("show", "HEAD:prices.py"), project.head) == (SOLVED, head)


async def test_long_work_reports_progress_and_a_cancel_ends_its_processes(bag, tmp_path):
    hangs = f"import os, time\n\ndef test_hangs():\n    open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid()))\n    time.sleep(600)\n"
    bag.write({"bag.py": KEEPS_REPEATS, "tests/test_hangs.py": hangs})
    bag.env |= {"AUDITION_SANDBOX": "none", "AUDITION_TIMEOUT": "600"}
    reports = asyncio.Queue()
    async with connected(bag) as client, asyncio.timeout(120):
        reviewing = asyncio.create_task(
            client.call_tool("review", progress_callback=lambda *said: reports.put(said[2]))
        )
        while not (await reports.get()).startswith("Running the tests"):
            pass
        pid = await asyncio.to_thread(
            eventually, lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()
        )
        reviewing.cancel()
        await asyncio.to_thread(eventually, lambda: subprocess.run(["kill", "-0", pid], capture_output=True).returncode)

        bag.write({"tests/test_hangs.py": None})
        assert "tidy([2, 2])" in (await client.call_tool("review")).content[0].text


def test_a_signal_ends_it_though_its_input_is_still_open(bag):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(bag.command("mcp"), cwd=bag.root, env=bag.env, **pipes) as server:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(signal.SIGTERM)
        assert server.wait(60) == 130


async def test_a_reply_asks_for_inputs_and_try_goes_on_with_the_run(make):
    project = make(vouchers.FILES)
    project.env["AUDITION_COMPARE_SECONDS"] = "20"
    project.write({"shop.py": vouchers.WRONG})
    async with connected(project) as client:
        first = await client.call_tool("review", {})
        run, said = first.structured_content["run"], first.content[0].text
        assert f'call `try` with run="{run}"' in said and "not known to be right" in said and "came nearest" in said
        code = f"class Cents(int):\n    pass\n\nprice(Cents(90), {vouchers.CODE!r})"
        again = await client.call_tool("try", {"run": run, "code": [code]})
    assert "  before: 45\n  after: 30" in again.content[0].text and again.structured_content["run"] == run
    assert not again.structured_content["candidates"][0]["clear"]
