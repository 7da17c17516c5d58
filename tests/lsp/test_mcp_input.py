"""`audition mcp` refuses input that is too large or cannot be read, and goes on answering."""

import json
import signal
import subprocess

import pytest

from audition.mcp.stdio import MAX_MESSAGE_BYTES
from audition.python.replies.reading import MAX_REPLY_CHARACTERS
from audition.settings import MAX_SAMPLES
from projects import RIGHT, TARGET

INVALID_REQUEST, PARSE_ERROR = -32600, -32700


def message(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).encode()


def check(*candidates):
    return message("tools/call", name="check", arguments={"target": TARGET, "candidates": candidates})


def ask(server, line):
    server.stdin.write(line + b"\n")
    server.stdin.flush()
    return json.loads(server.stdout.readline())


def refusal(server, line):
    reply = ask(server, line)
    assert ask(server, message("ping")) == {"jsonrpc": "2.0", "id": 7, "result": {}}
    return reply["id"], reply["error"]["code"], reply["error"]["message"]


@pytest.fixture
def server(make):
    project, pipes = make(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(project.command("mcp"), cwd=project.root, env=project.env, **pipes) as server:
        client = {"name": "some-agent", "version": "1"}
        ask(server, message("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client))
        server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        yield server
        server.kill()


def test_a_message_over_the_limit_is_refused_by_its_id(server):
    assert "result" in ask(server, message("ping").ljust(MAX_MESSAGE_BYTES))
    said = "That message is over 10,000,000 bytes, so it was not read. Send less in one call."
    assert refusal(server, message("ping").ljust(MAX_MESSAGE_BYTES + 1)) == (7, INVALID_REQUEST, said)

    start = b'{"method": "ping", "params": {"id": 1, "text": "' + b"x" * 3 * MAX_MESSAGE_BYTES + b'", "id": 2}'
    assert refusal(server, start + b', "jsonrpc": "2.0", "id": "last"}')[0] == "last"
    assert refusal(server, start + b"}")[0] is None

    server.stdin.write(start)
    server.stdin.close()
    assert server.wait(60) == 0


def test_a_line_that_cannot_be_read_is_refused(server):
    request_id, code, said = refusal(server, b"\n \nhello")
    assert (request_id, code) == (None, PARSE_ERROR) and "not JSON" in said
    request_id, code, said = refusal(server, check("return 'X'").replace(b"X", b"\xff"))
    assert (request_id, code) == (7, PARSE_ERROR) and "UTF-8" in said
    nested = message("ping", text="X").replace(b'"X"', b"[" * 200_000 + b"]" * 200_000)
    assert refusal(server, nested)[:2] == (7, PARSE_ERROR)

    server.send_signal(signal.SIGTERM)
    assert server.wait(60) == 130


def test_too_many_candidates_are_refused_and_one_that_is_too_long_is_invalid(server):
    refused = ask(server, check(*[RIGHT] * (MAX_SAMPLES + 1)))["result"]
    assert refused["isError"] and f"at most {MAX_SAMPLES}" in refused["content"][0]["text"]
    text = ask(server, check("#" * (MAX_REPLY_CHARACTERS + 1), RIGHT))["result"]["content"][0]["text"]
    assert "1/2 pass" in text and "over 200,000 characters" in text
