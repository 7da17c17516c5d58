"""Read from a traceback, or from all that a runner printed, what went wrong and where in the project.

Paths in scratch have already lost their start, so a relative path is one of the project's files.
"""

import re

_LONGEST = 300
_PYTHONS_FRAME = re.compile(r'(?:E)? +File "(?P<file>.+)", line (?P<line>\d+)')
_PYTESTS_FRAME = re.compile(r"(?P<file>\S.*\.py):(?P<line>\d+): in \S+$")
_NOT_THE_PROJECTS = re.compile(r"^[/<]|-packages/|/lib/python3|/audition_guest/")
_PYTESTS_ERROR = re.compile(r"E {3}(\S.*)")
_EXCEPTION = re.compile(r"[\w.]*(Error|Exception): ")  # as Django's commands print one, with no traceback
_RUNNERS_ERROR = re.compile(r"E |ERROR|INTERNALERROR|FAIL |.*: error: ")


def placed_error(trace: str) -> str | None:
    """The last exception in Python's or pytest's traceback, and the project's line nearest to it. None without one."""
    return found[1] if (found := _last_exception(trace.splitlines())) else None


def last_words(output: str) -> str:
    if crashes := re.findall(r"Fatal Python error: .*", output):
        return str(crashes[-1])[:_LONGEST]
    lines = [line for line in output.splitlines() if line.strip()]
    # A traceback may have been only logged, so a complaint that follows it comes first.
    start, raised = _last_exception(lines) or (-1, None)
    for number in reversed(range(start + 1, len(lines))):
        if _EXCEPTION.match(lines[number]):
            return _message(lines[number:])
    complaints = [line for line in lines[start + 1 :] if _RUNNERS_ERROR.match(line)]
    if raised:
        return next((line[:_LONGEST] for line in reversed(complaints) if not line.startswith("E ")), raised)
    return (complaints or lines or ["no output"])[-1].removeprefix("E ").strip()[:_LONGEST]


def _last_exception(lines: list[str]) -> tuple[int, str] | None:
    """The number of its first line, and its words with their place."""
    found, place, last_frame = None, "", None
    for number, line in enumerate(lines):
        if frame := _PYTHONS_FRAME.match(line) or _PYTESTS_FRAME.match(line):
            last_frame = frame
            if not _NOT_THE_PROJECTS.search(frame["file"]):
                place = f" (at {frame['file']}:{frame['line']})"
        elif last_frame and _PYTESTS_ERROR.match(line):
            rest = (later[1:] for later in lines[number:] if later.startswith("E "))
            found, last_frame = (number, _message(list(rest)) + place), None
        elif last_frame and last_frame.string.startswith(" ") and line[:1].strip():  # Python indents all else
            found, last_frame = (number, _message(lines[number:]) + place), None
    return found


def _message(lines: list[str]) -> str:
    """The first line; and those after it, if it only announces them."""
    said = lines[:6] if lines[0].rstrip().endswith(":") else lines[:1]
    return " ".join(filter(None, map(str.strip, said)))[:_LONGEST]
