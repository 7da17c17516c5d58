"""Disposable stand-ins for folders of installed packages. They offer the same tools, and take any install."""

import os
import re
import shlex
import shutil
from pathlib import Path

from audition.platform.files import link_or_copy

_MAX_SCRIPT_BYTES = 2**20


def is_virtual_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")


def uses_poetry(folder: Path) -> bool:
    """A library often keeps no lock file, so its `pyproject.toml` is read too."""
    manifest = folder / "pyproject.toml"
    is_named = manifest.is_file() and re.search(rb"\[tool\.poetry|poetry\.core", manifest.read_bytes())
    return bool(is_named) or (folder / "poetry.lock").exists()


def site_packages(environment: Path) -> list[Path]:
    return sorted(environment.glob("lib/*/site-packages"))


def make_stand_in(original: Path, stand_in: Path) -> None:
    stand_in.parent.mkdir(parents=True, exist_ok=True)
    if is_virtual_environment(original):
        _layer_environment(original, stand_in)
    elif original.name == "node_modules":
        _clone_node_modules(original, stand_in)
    else:  # a conda environment, whose programs have its path built in
        stand_in.symlink_to(original)


def _layer_environment(original: Path, stand_in: Path) -> None:
    """An empty virtual environment that can import all that the original has."""
    (stand_in / "bin").mkdir(parents=True)
    shutil.copy(original / "pyvenv.cfg", stand_in)
    (stand_in / "lib64").symlink_to("lib")
    for site in site_packages(original):
        (own := stand_in / site.relative_to(original)).mkdir(parents=True)
        # These files are read in order of name, so whatever is installed here comes before the original's.
        (own / "zz-original.pth").write_text(f"import site; site.addsitedir({str(site)!a})\n")
    for program in original.glob("bin/*"):
        _copy_program(program, original, stand_in)


def _copy_program(program: Path, original: Path, stand_in: Path) -> None:
    """A script is copied, and made to name the stand-in's Python. Anything else is linked to."""
    copy = stand_in / "bin" / program.name
    is_small = program.is_file() and program.stat().st_size <= _MAX_SCRIPT_BYTES
    text = program.read_bytes() if is_small else b"\0"
    if b"\0" in text:
        copy.symlink_to(program.resolve())
        return
    # In one pass, since one spelling may hold the other, as /var/home/me holds /home/me.
    spellings = sorted(map(os.fsencode, (original, original.resolve())), key=len, reverse=True)
    text = re.sub(b"|".join(map(re.escape, spellings)), lambda _: os.fsencode(stand_in), text)
    first_line, _, rest = text.partition(b"\n")
    if first_line.startswith(b"#!" + os.fsencode(stand_in)) and " " in str(stand_in):
        # A #! line cannot hold a space. This start, which pip also uses, is valid for both the shell and Python.
        python = shlex.quote(str(stand_in / "bin/python"))
        text = os.fsencode(f"#!/bin/sh\n'''exec' {python} \"$0\" \"$@\"\n' '''\n") + rest
    copy.write_bytes(text)
    shutil.copymode(program, copy)


def _clone_node_modules(original: Path, stand_in: Path) -> None:
    """Hard links suffice for the packages, since installers replace a package's files and do not rewrite them."""

    def clone(source: str, copy: str) -> None:
        if os.path.dirname(source) == str(original):  # the installer's own records, which it does rewrite
            shutil.copy2(source, copy)
        else:
            link_or_copy(source, copy)

    shutil.copytree(original, stand_in, symlinks=True, ignore=shutil.ignore_patterns(".cache"), copy_function=clone)
