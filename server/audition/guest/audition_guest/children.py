"""Keep the tests' Python child processes on the code in scratch, however they are started.

The redirect reaches a child through PYTHONPATH. One that ignores it imports an installed project from the user's
checkout, and so judges the wrong code. Its command is mended where that can be done, and refused otherwise.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from typing import Any

from . import channel, reach, redirect
from .unpatched import open_file, path

UNCOVERED = "AUDITION_UNCOVERED"  # set where the sandbox cannot lay the changed files over the checkout's
_SHELLS = ("sh", "bash", "dash", "zsh")
_LONGEST_SCRIPT = 100_000
_SCRIPTS = os.path.dirname(sys.executable)
_PYTHON = rf"""(?<![\w/.-])(?:{re.escape(_SCRIPTS)}/)?python[\d.]*["']?"""
_FLAG = "[bBdOPqsSuvx]"  # the interpreter's other options that take no value
# A command's words are joined by nulls. In a shell's line, spaces part them too.
_ISOLATED = _PYTHON + rf"(?:[ \0]+-{_FLAG}+)*(?P<gap>[ \0]+)(?P<flags>-{_FLAG}*[EI](?:{_FLAG}|[EI])*[cm]?)\b"
_WITHOUT_VARIABLES = rf"\benv[ \0]+-i?[ \0][^\n;|&]*?{_PYTHON}"


class WouldRunOriginal(Exception):
    pass


def keep_redirected() -> None:
    _mend_commands()
    if UNCOVERED in os.environ and redirect.is_installed:
        _refuse_the_rest(channel.place()["scratch"])


def _mend_commands() -> None:
    start = subprocess.Popen.__init__
    ours = {name: os.environ[name] for name in ("AUDITION_GUEST", reach.VARIABLE, "PYTHONPATH")}
    guest, temp = ours["PYTHONPATH"].split(os.pathsep)[0], os.environ["TMPDIR"]
    installed = set(os.listdir(_SCRIPTS)) if sys.prefix != sys.base_prefix else set()

    def start_redirected(self: Any, args: Any = None, *rest: Any, **options: Any) -> None:
        env = dict(os.environ if options.get("env") is None else options["env"])
        words = _words(args)
        is_shell = bool(options.get("shell")) or any(path.basename(word) in _SHELLS for word in words[:1])
        names_python = any(word.startswith(_SCRIPTS) or re.fullmatch(_PYTHON, word) for word in words)
        if len(rest) < 10 and (is_shell or names_python or installed.intersection(words[:1])):
            if (heeding := _heeding_variables(words, is_shell)) != words:
                args, env = heeding, {name: value for name, value in env.items() if not name.startswith("PYTHON")}
            if any(env.get(name) != value for name, value in ours.items()):
                search = os.pathsep.join(filter(None, (guest, env.get("PYTHONPATH"), ours["PYTHONPATH"])))
                options["env"] = {"TMPDIR": temp, **env, **ours, "PYTHONPATH": search}
        start(self, args, *rest, **options)

    subprocess.Popen.__init__ = start_redirected  # type: ignore[method-assign]


def _heeding_variables(words: list[str], is_shell: bool) -> list[str]:
    """The command without Python's `-I` or `-E`.

    The caller drops the PYTHON* variables instead, and `-s -P` does the rest of what `-I` does.
    """

    def mended(found: re.Match[str]) -> str:
        is_only_text = found["gap"] != "\0" and not is_shell
        if is_only_text or ("I" in found["flags"] and sys.version_info < (3, 11)):  # which has no -P
            return found[0]
        flags = found["flags"].replace("I", "sP").replace("E", "")
        before = found.string[found.start() : found.start("gap")]
        return before if flags == "-" else before + found["gap"] + flags

    if not words or any("\0" in word for word in words):  # Popen has its own error for those
        return words
    return re.sub(_ISOLATED, mended, "\0".join(words)).split("\0")


def _refuse_the_rest(scratch: str) -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.system":
            words, folder = ["sh", "-c", *_words(arguments[0])], ""
        elif event in ("subprocess.Popen", "os.exec", "os.posix_spawn"):
            words, folder = _words(arguments[1]), (arguments[2] if event == "subprocess.Popen" else None) or ""
        else:
            return
        is_shell = any(path.basename(word) in _SHELLS for word in words[:1])
        command = "\0".join(word if is_shell or word.startswith(_SCRIPTS) else word.replace(" ", "_") for word in words)
        scripts = (_script_at(path.join(os.fsdecode(folder), word), scratch) for word in words[:2])
        for text in (command, *scripts):
            if found := re.search(_ISOLATED, text) or re.search(_WITHOUT_VARIABLES, text):
                said = found[0].replace(f"{_SCRIPTS}/", "").replace("\0", " ")
                raise WouldRunOriginal(f"`{said}` would import your checkout, and not the code under test")

    sys.addaudithook(audit)


def _script_at(name: str, scratch: str) -> str:
    """The text of the project's shell script, if that is one."""
    if name.endswith(".py") or not (path.isfile(name) and path.realpath(name).startswith(f"{scratch}/")):
        return ""
    with open_file(name, "rb") as file:
        text = os.fsdecode(file.read(_LONGEST_SCRIPT))
    return text if text.startswith("#!") or name.endswith(".sh") else ""


def _words(command: Any) -> list[str]:
    """None at all if Popen would not take them."""
    words = command if isinstance(command, (list, tuple)) else [command]
    return list(map(os.fsdecode, words)) if all(isinstance(word, (str, bytes, os.PathLike)) for word in words) else []
