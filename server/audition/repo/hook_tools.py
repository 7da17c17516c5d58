"""Let hooks in scratch use the user's tools, without letting them change the user's environments.

A hook that runs `uv run` or `pip install -e .` installs the project from the folder that it runs in. In the user's
own environment, that would leave the project pointing at scratch. So each environment gets a stand-in.
"""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from audition.model.scratch import Scratch
from audition.platform.files import remove
from audition.platform.launch import call
from audition.platform.stand_ins import is_virtual_environment, make_stand_in, site_packages, uses_poetry
from audition.repo.git import environment
from audition.repo.ignored import is_environment

_ENVIRONMENT_VARIABLES = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
_LIST_SITES = "import json, site; print(json.dumps(site.getsitepackages() + [site.getusersitepackages()]))"


@dataclass(frozen=True)
class HookTools:
    stand_ins: Mapping[Path, Path]  # for each of the user's environments, where its stand-in goes
    variables: Mapping[str, str]  # the hooks' variables, which name the stand-ins
    sites: tuple[Path, ...]  # the user's own site-packages folders

    @classmethod
    async def find(cls, root: Path, ignored: Iterable[str], scratch: Scratch, variables: Mapping[str, str]) -> Self:
        """`ignored` has the environments in the checkout that git ignores."""
        inside = {*(root / path for path in ignored), *(f for f in root.iterdir() if f.is_dir() and is_environment(f))}
        stand_ins = {folder: scratch.tree / folder.relative_to(root) for folder in sorted(inside)}
        changed = dict(variables)
        if "VIRTUAL_ENV" not in changed and root / ".venv" not in inside and (managed := await _managed(root)):
            changed["VIRTUAL_ENV"] = managed

        def stand_in_for(folder: Path) -> Path:
            if not (folder.is_absolute() and is_virtual_environment(folder)):
                return folder
            known = next((original for original in stand_ins if original.samefile(folder)), folder)
            return stand_ins.setdefault(known, scratch.spare / "environments" / str(len(stand_ins)) / folder.name)

        changed |= {
            name: str(stand_in_for(Path(changed[name]))) for name in _ENVIRONMENT_VARIABLES if changed.get(name)
        }
        searched = changed.get("PATH", os.defpath).split(os.pathsep)
        changed["PATH"] = os.pathsep.join(
            str(stand_in_for(Path(entry).parent) / "bin") if Path(entry).name == "bin" else entry for entry in searched
        )
        if is_virtual_environment(root / (variables.get("UV_PROJECT_ENVIRONMENT") or ".venv")):
            changed["UV_NO_SYNC"] = "1"  # uv takes a stand-in for empty, and would install everything into it again
        sites = [site for folder in stand_ins for site in site_packages(folder)] + await _default_sites(root)
        return cls(stand_ins, changed, tuple({site.resolve() for site in sites}))

    def put_in_place(self) -> None:
        for original, stand_in in self.stand_ins.items():
            remove(stand_in)
            make_stand_in(original, stand_in)

    def take_away(self) -> None:
        for stand_in in self.stand_ins.values():
            remove(stand_in)


async def _managed(root: Path) -> str | None:
    """The environment that Poetry or Pipenv keeps for the project, outside it.

    They choose it by the project's path, so in scratch they would make a new and empty one.
    """
    tools = {("poetry", "env", "info", "--path"): uses_poetry(root), ("pipenv", "--venv"): (root / "Pipfile").exists()}
    for command, is_used in tools.items():
        if is_used and shutil.which(command[0]):
            answer = await call(command, root, environment())
            if not answer.code:  # it fails if the project has no environment yet
                return os.fsdecode(answer.stdout).strip()
    return None


async def _default_sites(root: Path) -> list[Path]:
    """Where a bare `pip install` goes, which may be in no virtual environment at all."""
    if not (python := shutil.which("python3")):
        return []
    answer = await call([python, "-I", "-c", _LIST_SITES], root, environment())
    # A Python that cannot start cannot install anything either.
    return [] if answer.code else [Path(site) for site in json.loads(answer.stdout.splitlines()[-1])]
