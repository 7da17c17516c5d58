"""Run a program of the user's that turns text on stdin into text on stdout."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from audition.platform import launch

# The supervisor keeps stdin for itself and merges the two outputs, so a shell redirects them beneath it.
_REDIRECT = ("sh", "-c", 'exec "$@" <../input 2>../errors', "sh")
_KEPT_ERROR_BYTES = 4000


@dataclass(frozen=True)
class Filtered:
    code: int
    output: str
    errors: str  # the end of its stderr
    is_late: bool
    is_too_long: bool


async def run_filter(
    command: Sequence[str], text: str, env: Mapping[str, str], seconds: float, max_bytes: int
) -> Filtered:
    """It runs in an empty folder, with no sandbox. Nothing that it starts outlives it, a limit or a cancel."""
    with tempfile.TemporaryDirectory(prefix="audition-") as name:
        folder = Path(name).resolve()
        (cwd := folder / "work").mkdir()
        (folder / "input").write_bytes(text.encode(errors="replace"))
        # The temp folder may itself lie in a repository, which git must not find.
        env = {**env, "GIT_CEILING_DIRECTORIES": str(folder)}
        is_late = launch.after(seconds)
        with (folder / "errors").open("w+b") as errors:
            async with launch.started([*_REDIRECT, *command], cwd, env, None, kept_bytes=max_bytes) as child:

                def is_too_long() -> bool:
                    return child.is_cut or errors.seek(0, os.SEEK_END) > max_bytes

                stopped = await child.wait(child.ended, lambda: is_late() or is_too_long())
            errors.seek(max(errors.seek(0, os.SEEK_END) - _KEPT_ERROR_BYTES, 0))
            said = errors.read().decode(errors="replace")
            return Filtered(child.ended.result(), child.take_output(), said, bool(stopped) and is_late(), is_too_long())
