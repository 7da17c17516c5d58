"""The embedded model: real conversion and a real llama.cpp, on a few kilobytes of made-up weights."""

import asyncio
import hashlib
import json
import os
import signal
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import filelock
import gguf
import numpy as np
import pytest

from audition.errors import Refusal
from audition.model.samples import Message, Prompt
from audition.sampling.embedded import catalogue, weights
from audition.sampling.embedded.convert import convert
from audition.sampling.embedded.process import COMMAND
from audition.sampling.sampler import Sampler, describe, diagnose
from audition.settings import Settings
from fake_model import FakeModel, Raw

PROMPT = Prompt((Message("user", "Write the Python function `add`."),), prefill="```python\ndef add(a, b):")
FILE = "maker/coder/model.gguf"


def ignore(message):
    pass


async def sample(sampler, n=1, on_activity=ignore, on_notice=ignore):
    return [reply async for reply in sampler.sample(PROMPT, n, on_activity, on_notice)]


@pytest.fixture
def offline(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("HF_TOKEN", raising=False)


@pytest.fixture
def snapshot(offline, tmp_path):
    """A tiny model in the hub's cache, under the name of the fallback."""
    repository = tmp_path / "hub" / f"models--{catalogue.FALLBACK.replace('/', '--')}"
    folder = repository / "snapshots" / ("0" * 40)
    folder.mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(folder.name)
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokens = [*special, *gguf.vocab.bytes_to_unicode().values(), "ab"]
    model = {"vocab": {token: number for number, token in enumerate(tokens)}, "merges": ["a b"]}
    template = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    template += "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    documents = {
        "tokenizer": {"model": model, "added_tokens": [{"content": token, "special": True} for token in special]},
        "tokenizer_config": {"chat_template": template},
        "config": {"vocab_size": len(tokens), "max_position_embeddings": 8192, "num_hidden_layers": 1}
        | {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 1, "num_key_value_heads": 1}
        | {"rms_norm_eps": 1e-5, "rope_theta": 1e4, "bos_token_id": 1, "eos_token_id": 2},
    }
    for name, document in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    (folder / "model.safetensors").write_bytes(safetensors(len(tokens), favourite=tokens.index("a")))
    return folder


def safetensors(vocabulary, favourite):
    """Weights under which one token follows every other."""
    embedding = np.full((vocabulary, 64), 0.01)
    embedding[favourite] = 1
    tensors = {"embed_tokens": embedding, "norm": np.ones(64)}
    tensors |= {f"layers.0.{name}_layernorm": np.ones(64) for name in ("input", "post_attention")}
    parts = [*(f"self_attn.{name}" for name in "qkvo"), *(f"mlp.{name}" for name in ("gate", "up", "down"))]
    tensors |= {f"layers.0.{part}_proj": np.zeros((64, 64)) for part in parts}
    table, data = {}, b""
    for name, tensor in tensors.items():
        table[f"model.{name}.weight"] = {"dtype": "BF16", "shape": tensor.shape, "data_offsets": [len(data)]}
        data += (tensor.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
    header = json.dumps(table).encode()
    return len(header).to_bytes(8, "little") + header + data


@pytest.fixture
def hub(offline, monkeypatch):
    """Starts a hub that offers FILE with this text, and promises the digest of `promised`."""

    def start(text, promised=None, size=None, **options):
        etag = hashlib.sha256((promised or text).encode()).hexdigest()
        headers = {"etag": etag, "x-repo-commit": "0" * 40, "content-length": str(size or len(text))}
        pages = {"/maker/coder/resolve/main/model.gguf": Raw(text, headers=headers, **options)}
        pages[f"/maker/coder/resolve/{'0' * 40}/model.gguf"] = Raw(text, headers=headers, **options)
        server = FakeModel([], pages=pages)
        monkeypatch.setenv("HF_ENDPOINT", server.url.removesuffix("/v1"))
        monkeypatch.delenv("HF_HUB_OFFLINE")
        return server

    return start


def workers():
    """The workers among this process's children."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return [int(pid) for pid in children if b"embedded.worker" in Path(f"/proc/{pid}/cmdline").read_bytes()]


async def test_the_fallback_is_converted_announced_kept_loaded_and_restarted(snapshot, capfd):
    sampler, notices, activities = Sampler(Settings(max_tokens=3), keep_loaded=600), [], []
    assert "to be downloaded" in describe(sampler.settings)
    replies = await sample(sampler, 10, activities.append, notices.append)
    [file] = catalogue.locate(catalogue.FALLBACK).folder.glob("*.gguf")
    identity = f"{catalogue.FALLBACK} sha256:{hashlib.sha256(file.read_bytes()).hexdigest()}"
    assert [(r.text, r.model, r.truncated) for r in replies] == [(PROMPT.prefill + "aaa", identity, True)] * 10
    assert [reply.output_tokens for reply in replies] == [3] * 10
    assert sum(reply.input_tokens > 0 for reply in replies) == 2
    assert [catalogue.FALLBACK in notice for notice in notices] == [True]
    assert {activity.text.split()[0] for activity in activities} == {"Converting", "Loading", "Sampling"}
    assert "which is ready" in describe(sampler.settings)

    [worker] = workers()
    await asyncio.gather(sample(sampler), sample(sampler))
    assert workers() == [worker]

    os.kill(worker, signal.SIGKILL)
    (snapshot / "model.safetensors").unlink()
    while sampler._opened._worker.is_alive:  # the event loop learns of its end a moment after the system does
        await asyncio.sleep(0.01)
    assert [reply.error for reply in await sample(sampler)] == [None]
    await sampler.close()
    assert workers() == [] and capfd.readouterr() == ("", "")


async def test_a_file_is_named_without_its_folder_and_unloaded_when_idle(snapshot, tmp_path):
    convert(snapshot, tmp_path / "mine.gguf", ignore)
    sampler = Sampler(Settings(model=str(tmp_path / "mine.gguf"), max_tokens=1), keep_loaded=0)
    [reply] = await sample(sampler)
    assert reply.model.startswith("mine.gguf sha256:")
    async with asyncio.timeout(60):
        while workers():
            await asyncio.sleep(0.01)
    await sampler.close()


async def refusal(model, on_activity=ignore):
    sampler = Sampler(Settings(model=model))
    with pytest.raises(Refusal) as raised:
        await sample(sampler, on_activity=on_activity)
    await sampler.close()
    assert workers() == []
    return str(raised.value)


async def test_a_named_model_has_no_fallback(snapshot):
    assert "cannot be downloaded" in await refusal(FILE)


async def test_a_download_gives_its_size_first_and_is_kept(hub):
    activities = []
    with hub("x" * 2_000_000):
        assert "cannot be loaded" in await refusal(FILE, activities.append)
    assert (activities[0].text, activities[0].fraction) == (f"Downloading {FILE} (2 MB) 0%", 0)
    assert 1 in [activity.fraction for activity in activities]
    assert describe(Settings(model=FILE)).endswith("ready")


async def test_a_damaged_download_is_not_kept(hub):
    with hub("these bytes", promised="other bytes"):
        assert "damaged" in await refusal(FILE)
    assert not list(catalogue.locate(FILE).folder.rglob("*.gguf"))


async def test_a_download_that_cannot_fit_is_not_begun(hub):
    with hub("", size=10**17):
        assert "disk is too full" in await refusal(FILE)


async def test_a_download_waits_for_another_process_and_can_be_cancelled(hub):
    folder = catalogue.locate(FILE).folder
    folder.mkdir()
    activities = asyncio.Queue()
    with hub("the start", size=1000, hang=True):
        sampler = Sampler(Settings(model=FILE))
        with filelock.FileLock(folder / "lock"):
            task = asyncio.create_task(sample(sampler, on_activity=activities.put_nowait))
            assert (await activities.get()).text.startswith("Waiting for another process")
        assert (await activities.get()).text.startswith("Downloading")
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert workers() == [] and catalogue.locate(FILE).weights is None
        await sampler.close()


CHUNK = 10 * 2**20  # the hub's client writes this much at a time
CONTENT = bytes(range(251)) * (CHUNK // 200)


class _Ranges(BaseHTTPRequestHandler):
    """A hub for FILE that can send a part of it, or stall after the first chunk."""

    def do_GET(self):
        hub, asked = self.server, self.headers["range"]
        if not self.path.endswith(".gguf"):
            return self.send_error(404)
        start = int(asked.removeprefix("bytes=").rstrip("-")) if asked and hub.has_ranges else 0
        self.send_response(206 if start else 200)
        self.send_header("etag", hashlib.sha256(hub.content).hexdigest())
        self.send_header("x-repo-commit", "0" * 40)
        self.send_header("content-length", str(len(hub.content) - start))
        self.end_headers()
        if self.command == "GET":
            hub.asked.append(asked)
            with suppress(ConnectionError):
                self.wfile.write(hub.content[start : hub.stalls_at])
                self.rfile.read(1)  # until the client hangs up
        return None

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def ranged_hub(offline, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Ranges) as hub:
        hub.content, hub.has_ranges, hub.stalls_at, hub.asked = CONTENT, True, CHUNK + 1000, []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()


@pytest.mark.parametrize(
    ("has_ranges", "content", "asked"),
    [(True, CONTENT, f"bytes={CHUNK}-"), (False, CONTENT, f"bytes={CHUNK}-"), (True, CONTENT[::-1], None)],
    ids=["the same file", "a mirror that ignores ranges", "a file that has changed"],
)
async def test_a_cancelled_download_resumes(ranged_hub, has_ranges, content, asked):
    model, sampler = catalogue.locate(FILE), Sampler(Settings(model=FILE))
    task = asyncio.create_task(sample(sampler))
    async with asyncio.timeout(60):
        while [file.stat().st_size for file in model.folder.glob("partial/*/*")] != [CHUNK]:
            await asyncio.sleep(0.01)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await sampler.close()
    assert model.weights is None

    ranged_hub.content, ranged_hub.has_ranges, ranged_hub.stalls_at, activities = content, has_ranges, None, []
    assert "cannot be loaded" in await refusal(FILE, activities.append)

    assert ranged_hub.asked == [None, asked]
    assert activities[0].fraction == (CHUNK / len(content) if asked else 0)
    assert model.weights.stem == hashlib.sha256(content).hexdigest()
    assert not (model.folder / "partial").exists()


def test_a_damaged_source_and_what_a_crash_left(snapshot, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(snapshot.parents[2]))
    folder = catalogue.locate(catalogue.FALLBACK).folder
    (folder / "partial").mkdir(parents=True)
    (folder / "partial" / "model.gguf").write_text("half")
    os.truncate(snapshot / "model.safetensors", 5000)
    with pytest.raises(Refusal, match=r"is damaged.*Delete"):
        weights.obtain(catalogue.FALLBACK, ignore)
    assert not list(folder.rglob("*.gguf"))


async def test_the_worker_exits_at_the_end_of_its_stdin(snapshot):
    pipe = asyncio.subprocess.PIPE
    worker = await asyncio.create_subprocess_exec(*COMMAND, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.STDOUT)
    worker.stdin.write(b'{"model": null, "context": 256, "slots": 1}\n')
    await worker.stdout.readuntil(b'"Ready"')
    worker.stdin.close()
    await worker.communicate()
    assert worker.returncode == 0


@pytest.mark.parametrize(
    ("engine", "words"),
    [
        ("raise ImportError('libgomp.so.1: cannot open shared object file')", "Install libgomp"),
        ("import os; print('Illegal instruction', flush=True); os._exit(132)", "unexpectedly: Illegal instruction"),
    ],
)
async def test_an_engine_that_cannot_start(offline, tmp_path, monkeypatch, engine, words):
    (tmp_path / "xllamacpp.py").write_text(engine)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert words in await diagnose(Settings())


async def test_diagnosis_downloads_nothing_and_ignores_the_current_folder(offline, tmp_path, monkeypatch):
    (tmp_path / "msgspec.py").write_text("raise SystemExit('the project was imported')")
    monkeypatch.chdir(tmp_path)
    assert await diagnose(Settings()) is None
    assert "set `provider`" in await diagnose(Settings(model="gpt-5"))


@pytest.mark.slow
async def test_the_smallest_real_model_writes_code():
    sampler = Sampler(Settings(model="HuggingFaceTB/SmolLM2-135M-Instruct", max_tokens=60))
    replies = await sample(sampler, n=8)
    await sampler.close()
    assert [reply.error for reply in replies] == [None] * 8
    assert any("a + b" in reply.text for reply in replies)
