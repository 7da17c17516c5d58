"""The child process: takes a request on stdin, fetches and serves the model, and exits when stdin ends.

Downloads run here too, so that killing this process cancels anything.
"""

import os
import platform
import secrets
import sys
import threading
from pathlib import Path
from typing import Any

import msgspec

from audition.errors import Refusal, describe_os_error, how_to_install
from audition.sampling.embedded import catalogue
from audition.sampling.embedded.messages import REPORT_PREFIX, LoadProgress, LoadRequest, Ready, Refused, Report

_OTHER_WAY = "or set `provider` to use a model on a server"


def main() -> None:
    request = msgspec.json.decode(sys.stdin.buffer.readline(), type=LoadRequest)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        engine = _load_engine()
        if request.check_only:
            catalogue.locate(request.model or catalogue.DEFAULT)
            _report(Ready())
        else:
            _serve(engine, request)
    except (Refusal, OSError) as error:
        _report(Refused(describe_os_error(error) if isinstance(error, OSError) else str(error)))
    os._exit(0)


def _report(report: Report) -> None:
    # One write, on a line of its own, since llama.cpp's threads share the pipe.
    os.write(sys.stdout.fileno(), b"\n" + REPORT_PREFIX + msgspec.json.encode(report) + b"\n")


def _exit_with_parent() -> None:
    while os.read(sys.stdin.fileno(), 4096):
        pass
    os._exit(0)


def _load_engine() -> Any:
    cpu = Path("/proc/cpuinfo")
    if platform.machine() == "x86_64" and cpu.exists() and "avx2" not in cpu.read_text():
        raise Refusal(f"The embedded model needs a processor with AVX2. Use another machine, {_OTHER_WAY}.")
    # Threads that spin while they wait fight the tests for the processor.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        import xllamacpp
    except ImportError as error:
        if "libgomp" in str(error):
            remedy = "Install libgomp (libgomp1 on Debian and Ubuntu)"
        else:
            remedy = how_to_install("local")
        raise Refusal(f"The embedded model cannot start: {error}. {remedy}, {_OTHER_WAY}.") from None
    return xllamacpp


def _serve(engine: Any, request: LoadRequest) -> None:
    from audition.sampling.embedded.weights import obtain

    weights = obtain(request.model, _report)
    _report(LoadProgress(f"Loading {weights.name}"))
    key = secrets.token_urlsafe()  # without one, any local user or web page could call the server
    parameters = engine.CommonParams()
    parameters.model.path = str(weights.file)
    parameters.hostnames, parameters.port, parameters.api_keys = ["127.0.0.1"], 0, [key]
    parameters.ui = False
    parameters.n_ctx, parameters.n_parallel = request.context, request.slots
    parameters.kv_unified = True  # the slots share the prompt's memory
    parameters.cache_ram_mib = 0
    parameters.enable_reasoning = 0  # a model cannot think first when its reply has been begun for it
    parameters.warmup = False
    parameters.verbosity = 1
    try:
        server = engine.Server(parameters)
    except RuntimeError:
        raise Refusal(
            f"{weights.file} cannot be loaded: it is damaged, of a kind that llama.cpp does not know, or too large "
            "for the memory. Delete it to download it again, or choose another model."
        ) from None
    _report(Ready(server.listening_address, key, f"{weights.name} sha256:{weights.digest}"))
    threading.Event().wait()


if __name__ == "__main__":
    main()
