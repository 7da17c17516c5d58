"""Keep the tests' Python child processes on the code in scratch, however they are started."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from typing import Any

from . import reach

_FLAGS = re.compile(r"-[bBdEiIOPqsSuvx]+")  # the interpreter's options that take no value


def keep_redirected() -> None:
    start = subprocess.Popen.__init__
    ours = {name: os.environ[name] for name in ("AUDITION_GUEST", reach.VARIABLE, "PYTHONPATH")}
    guest = ours["PYTHONPATH"].split(os.pathsep)[0]
    temp = os.environ["TMPDIR"]
    scripts = os.path.dirname(sys.executable)
    installed = set(os.listdir(scripts)) if sys.prefix != sys.base_prefix else set()

    def start_redirected(self: Any, args: Any = None, *rest: Any, **options: Any) -> None:
        env = dict(os.environ if options.get("env") is None else options["env"])
        program = _program(args)
        if len(rest) < 10 and (program.startswith((scripts, "python")) or program in installed):
            if program == sys.executable and (heeding := _heeding_variables(args)):
                args, env = heeding, {name: value for name, value in env.items() if not name.startswith("PYTHON")}
            if any(env.get(name) != value for name, value in ours.items()):
                path = os.pathsep.join(filter(None, (guest, env.get("PYTHONPATH"), ours["PYTHONPATH"])))
                options["env"] = {"TMPDIR": temp, **env, **ours, "PYTHONPATH": path}
        start(self, args, *rest, **options)

    subprocess.Popen.__init__ = start_redirected  # type: ignore[method-assign]


def _program(command: Any) -> str:
    program = command[0] if isinstance(command, (list, tuple)) and command else command
    return os.fsdecode(program) if isinstance(program, (str, os.PathLike)) else ""


def _heeding_variables(command: Any) -> list[Any] | None:
    """The command without `-I` or `-E`, which would ignore the PYTHONPATH that carries the redirect.

    The caller drops the PYTHON* variables instead, and `-s -P` does the rest of what `-I` does. None if it has neither.
    """
    words = list(command) if isinstance(command, (list, tuple)) else []
    for place, word in enumerate(words[1:], 1):
        if not (isinstance(word, str) and _FLAGS.fullmatch(word)):
            break
        if "E" in word or "I" in word:
            if "I" in word and sys.version_info < (3, 11):  # there is no -P
                return None
            flags = word.replace("I", "sP").replace("E", "")
            return [*words[:place], *([flags] if flags != "-" else []), *words[place + 1 :]]
    return None
