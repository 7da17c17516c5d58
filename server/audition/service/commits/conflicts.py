"""Why a change cannot be made in one of git's versions of a file, and what the user can do about it."""

import contextlib
from collections.abc import Iterator
from typing import Literal

from audition.errors import Refusal
from audition.python.changes.conflict import Conflict


@contextlib.contextmanager
def refusing_conflicts(version: Literal["committed", "staged", "formatted"]) -> Iterator[None]:
    try:
        yield
    except Conflict as conflict:
        path, name = conflict.path, conflict.name or conflict.path
        whole_file = f"or commit the whole file too: --with {path}"
        if version == "formatted":
            message = (
                f"The pre-commit hook's changes to {name} do not fit your other work in {path}. Run it yourself first."
            )
        elif conflict.kind == "no place":
            message = (
                f"The code around `{name}` in {path} is not {version} yet, so it cannot go in alone. "
                f"Commit that code first, {whole_file}"
            )
        elif conflict.kind != "edited":
            fault = "has another encoding" if conflict.kind == "encoding" else "cannot be read as Python"
            message = f"The {version} version of {path} {fault}. Put that right first, {whole_file}"
        elif version == "staged":
            message = f"The staged version of {name} matches neither HEAD nor the file. Commit or unstage it first."
        else:
            message = f"{name} has uncommitted changes that the candidate builds on. Commit them first, {whole_file}"
        raise Refusal(message) from None
