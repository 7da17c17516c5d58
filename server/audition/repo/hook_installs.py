"""Undo a hook's install of the scratch copy into one of the user's own environments.

Stand-ins prevent most such installs. This is for a hook that names the user's pip by its full path, or whose Python
is in no virtual environment.
"""

import contextlib
import csv
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from audition.platform.files import is_plain_file, remove


@contextlib.contextmanager
def installs_kept(sites: Iterable[Path], checkout: Path, scratch: Path, backup: Path) -> Iterator[None]:
    """After the block, these site-packages folders have the project installed just as they had before it."""
    remove(backup)
    backup.mkdir(parents=True)
    saved: dict[Path, dict[Path, Path]] = {site: {} for site in sites}
    for site_number, (site, copies) in enumerate(saved.items()):
        for number, file in enumerate(_installed_from(checkout, site)):
            copies[file] = Path(shutil.copy2(file, backup / f"{site_number}-{number}"))
    try:
        yield
    finally:
        for site, copies in saved.items():
            if installed := _installed_from(scratch, site):
                _uninstall(installed, site, scratch)
                for file, copy in copies.items():
                    file.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(copy, file)
        remove(backup)


def _installed_from(project: Path, site: Path) -> set[Path]:
    """The files of every distribution in `site` that was installed from that folder, or from one inside it."""
    files: set[Path] = set()
    for origin in site.glob("*.dist-info/direct_url.json"):
        if _mentions(unquote(origin.read_text(errors="replace")), project) and (origin.parent / "RECORD").is_file():
            rows = csv.reader((origin.parent / "RECORD").read_text(errors="replace").splitlines())
            files |= {Path(os.path.normpath(site / row[0])) for row in rows if row}
    # `setup.py develop` keeps no record, and leaves only these.
    pointers = (file for pattern in ("easy-install.pth", "*.egg-link") for file in site.glob(pattern))
    files |= {file for file in pointers if _mentions(os.fsdecode(file.read_bytes()) + "\n", project)}
    return set(filter(is_plain_file, files))


def _mentions(text: str, folder: Path) -> bool:
    return any(f"{folder}{end}" in text for end in '/"\n')


def _uninstall(files: set[Path], site: Path, scratch: Path) -> None:
    for file in files:
        if file.name == "easy-install.pth":  # it lists other projects too
            lines = file.read_bytes().splitlines(keepends=True)
            file.write_bytes(b"".join(line for line in lines if os.fsencode(scratch) not in line))
        else:
            file.unlink()
    for folder in sorted({parent for file in files for parent in file.parents if site in parent.parents}, reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()
