"""Run the command in a fork of a process that has imported it, since the imports are a quarter of most tests' time.

Each fork still has its own arguments, folder, variables and output, and ends as the command does. The tests of the
server, of signals and of start-up use `Checkout.command`, which starts it from nothing.
"""

import atexit
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_SECONDS = 280
_idle = []


def run(words, cwd, env, stdin):
    """As `subprocess.run`, with the output captured."""
    try:
        parent = _idle.pop()
    except IndexError:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        parent = subprocess.Popen([sys.executable, "-P", __file__], env={"LANG": "C.UTF-8"}, **pipes)
        atexit.register(parent.communicate)
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(stdin)
        print(json.dumps([words, cwd, env, streams], default=str), file=parent.stdin, flush=True)
        code = int(parent.stdout.readline())
        _idle.append(parent)
        return subprocess.CompletedProcess(words, code, *(stream.read_text() for stream in streams[1:]))


def _serve():
    import signal

    import audition.cli.accept
    import audition.cli.answer
    import audition.cli.records
    import audition.cli.review
    import audition.cli.run
    import audition.main

    while line := sys.stdin.readline():
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        sys.argv[1:], cwd, env, streams = json.loads(line)
        for number, (path, mode) in enumerate(zip(streams, "rww", strict=True)):
            with open(path, mode) as file:
                os.dup2(file.fileno(), number)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        signal.alarm(_SECONDS)
        audition.main.main()


if __name__ == "__main__":
    _serve()
