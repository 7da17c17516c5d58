"""Keep the edits that the pre-commit framework may discard.

It sets unstaged work aside while hooks run. If that work then clashes with an edit that was saved meanwhile, it takes
the edit for a hook's own fix, and throws away every such edit. A review is slow enough for that to happen.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from audition.folders import data_folder
from audition.platform.files import is_plain_file, signature
from audition.present.terminal import warn
from audition.repo.git import Repository


@contextlib.asynccontextmanager
async def keeping_edits(repo: Repository) -> AsyncIterator[None]:
    if not os.environ.get("PRE_COMMIT"):
        yield
        return
    tracked = await repo.fields("ls-files")
    before = _signatures(repo.root, tracked)
    try:
        yield
    finally:
        if edited := [path for path, now in _signatures(repo.root, tracked).items() if now != before.get(path)]:
            folder = Path(tempfile.mkdtemp(prefix="edits-", dir=data_folder("kept")))
            for path in edited:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(repo.root / path, folder / path)
            warn(f"Saved during this hook, which pre-commit may undo: {', '.join(edited)}. Copies are in {folder}")


def _signatures(root: Path, paths: list[str]) -> dict[str, tuple[int, ...]]:
    return {path: signature(root / path) for path in paths if is_plain_file(root / path)}
