"""Past each limit comes a plain refusal, from a command whose memory and processor time are capped."""

import gzip

import pytest

from projects import HEADER, RIGHT, RIGHT_BODY, STUB, TARGET, fenced, reply

pytestmark = pytest.mark.slow


@pytest.fixture
def project(make):
    project = make()
    usual = project.command
    project.command = lambda *words: ["prlimit", f"--data={2**30}", "--cpu=60", *usual(*words)]
    project.env["AUDITION_MEMORY_MB"] = "1000"
    return project


def chain(length):
    return "if price == -1: return 0\n" + "".join(f"elif price == -{n}: return 0\n" for n in range(2, length))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (STUB + "#" * 5_000_000, "over 5,000,000 characters"),
        (f"{HEADER}    return 1{'+1' * 500}\n", "over 200 levels"),
    ],
    ids=["size", "the function's depth"],
)
def test_source(project, source, words):
    project.write({"prices.py": source})
    assert words in project.run(RIGHT).refusal


def test_a_deep_statement_beside_the_function_is_not_the_fault_of_a_reply(project):
    project.write({"prices.py": f"{STUB}price = 0\n{chain(1500).replace('return 0', 'pass')}"})
    assert project.run(RIGHT).verdicts == ["passed"]


def test_replies_and_output(project):
    run = project.run(
        RIGHT + " " * 200_000,
        reply(f"return 1{'+1' * 500}"),
        "```\n" * 40_000,
        fenced("def discount(price, percent):\n" + " #\n x=1\n" * 20_000 + " return x"),
        reply(*chain(190).splitlines(), RIGHT_BODY),
        reply("for _ in range(20): print('x' * 2**20)", "return 1"),
    )
    assert run.verdicts == ["invalid", "invalid", "invalid", "failed", "passed", "failed"]
    assert "200,000 characters" in run["candidates"][0]["reason"] and "200 levels" in run["candidates"][1]["reason"]
    assert len(project.audition("show", "c6")["candidate"]["output"]) < 2**20


def test_counts_and_files(project):
    assert "256" in project.audition("run", TARGET, "-n", "257").refusal
    assert "256" in project.run(*[RIGHT] * 257).refusal
    (file := project.home / "tasks.jsonl.gz").write_bytes(gzip.compress(bytes(2**20)) * 2_000)
    assert "over 256 MB" in project.audition("eval", "--tasks", file).refusal


def test_a_record_that_nobody_could_read_is_not_written(project):
    project.commit({"prices.py": f"# audition: {chr(1) * 1_500_000}\n{STUB}"})  # six bytes each in JSON, and kept twice
    before = project.state()
    assert "over 16 MB" in project.accept(RIGHT).refusal
    assert project.state() == before
