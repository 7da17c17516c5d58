"""A program of the user's as the model."""

import asyncio
import os
from pathlib import Path

import pytest

from audition.errors import Refusal
from audition.evaluation.procedure import Procedure
from audition.model.run import Request
from audition.model.samples import Message, Prompt
from audition.sampling import command
from audition.sampling.sampler import Sampler, diagnose
from audition.settings import Settings

PROMPT = Prompt((Message("user", "Write it."),))


def shell(script, *arguments, **changes):
    return Settings(provider="command", command=("sh", "-c", script, *map(str, arguments)), **changes)


async def sample(settings, n=1, prompt=PROMPT, on_notice=lambda notice: None):
    return [reply async for reply in Sampler(settings).sample(prompt, n, lambda activity: None, on_notice)]


async def test_the_conversation_goes_in_as_text_and_only_stdout_comes_back():
    messages = (Message("user", "$(echo é)" + "x" * 200_000), Message("assistant", "A try"), Message("user", "Mend it"))
    [reply] = await sample(shell("echo Loading >&2; cat"), prompt=Prompt(messages))
    places = [reply.text.index(message.content) for message in messages]
    assert places == sorted(places) and "Loading" not in reply.text
    assert (reply.model, reply.sent) == ("sh", {})


async def test_a_byte_order_mark_is_no_part_of_the_reply():
    assert (await sample(shell(r"printf '\357\273\277ok'")))[0].text == "ok"


async def test_it_runs_in_an_empty_folder_with_no_way_back_to_the_checkout(make, monkeypatch):
    project = make()
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))
    monkeypatch.setenv("TOOL_LOGIN", "mine")
    before = project.state()
    script = 'ls -A; echo edited > prices.py; git rev-parse --git-dir || echo "$TOOL_LOGIN"; pwd'
    login, folder = (await sample(shell(script)))[0].text.splitlines()
    assert login == "mine" and not Path(folder).exists() and project.state() == before


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 'def half'; echo Not signed in >&2; exit 3", "exit code 3. It said: Not signed in"),
        ("echo Usage limit reached; exit 1", "It said: Usage limit reached"),
        ("echo", "printed no reply"),
        ("yes", "printed more than"),
    ],
)
async def test_a_failure_is_no_reply_and_the_queue_is_given_up(tmp_path, script, words):
    with pytest.raises(Refusal, match=words):
        await sample(shell(f'echo >> "$0"; {script}', tmp_path / "calls", concurrency=1), n=4)
    assert (tmp_path / "calls").read_text() == "\n"


async def test_replies_that_came_before_a_failure_are_kept(tmp_path):
    replies = await sample(shell('mkdir "$0" && echo ok', tmp_path / "once", concurrency=1), n=2)
    assert replies[0].text == "ok\n" and "exit code 1" in replies[1].error


async def test_a_command_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(command, "SECONDS", 0)
    with pytest.raises(Refusal, match="still running"):
        await sample(shell("sleep 600"))


async def test_a_cancel_ends_what_the_command_started(tmp_path):
    file = tmp_path / "pid"
    task = asyncio.create_task(sample(shell('sleep 600 & echo $! > "$0.new"; mv "$0.new" "$0"; wait', file)))
    while not (file.exists() or task.done()):
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    with pytest.raises(ProcessLookupError):
        os.kill(int(file.read_text()), 0)


@pytest.mark.parametrize(
    ("words", "cause"), [((), "No command is set"), (("./model",), "relative path"), (("no-such-tool",), "not found")]
)
async def test_a_command_that_cannot_be_run(words, cause):
    settings = Settings(provider="command", command=words)
    assert cause in await diagnose(settings)
    with pytest.raises(Refusal, match=cause):
        await sample(settings)


async def test_settings_that_cannot_reach_it_are_named():
    notices = []
    await sample(shell("echo ok", model="big", effort="low", temperature=0, max_tokens=9), on_notice=notices.append)
    assert [notice.split("`")[1] for notice in notices] == ["temperature", "effort", "model", "max_tokens"]


def test_an_evaluation_tells_commands_and_efforts_apart_without_showing_arguments():
    def described(settings):
        return Procedure(settings, Request(), "first").description

    one, other = described(shell("tool --key precious")), described(shell("tool --other"))
    assert set(one.differences(other)) == {"model"} and "precious" not in repr(one) and one.temperature is None
    low, high = (described(Settings(provider="openai", effort=effort)) for effort in ("low", "high"))
    assert low.differences(high) == {"effort": ("low", "high")}
