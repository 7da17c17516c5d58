"""How this project's tests are started: from which folder, with which variables, inside what."""

import asyncio
import functools
import os
import re
import shlex
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from audition.guest.audition_guest.children import UNCOVERED
from audition.guest.audition_guest.messages import OUR_HASH_SEED
from audition.model.checks import Environment
from audition.model.scratch import Scratch
from audition.platform.sandbox import Confinement, Sandbox, choose
from audition.settings import Settings
from audition.testing.running.interpreter import GUEST, Interpreter, find_interpreter
from audition.testing.running.suite_command import Clues, SuiteCommand, suite_command

# Left in place, these would give away Audition's own settings, send bytecode elsewhere, or make
# pytest think that it is inside another run.
_UNWANTED = re.compile(
    r"AUDITION_.*|PYTHONDONTWRITEBYTECODE|PYTHONPYCACHEPREFIX|PYTEST_(CURRENT_TEST|XDIST_.*)|COV_CORE_.*"
)
_VOLATILE = {"_", "PWD", "OLDPWD", "SHLVL"}


@dataclass(frozen=True)
class Project:
    root: Path
    target: str  # the first target's file, which decides the folder and the interpreter
    command: SuiteCommand
    interpreter: Interpreter
    sandbox: Sandbox
    settings: Settings
    inherited: Mapping[str, str]
    private_files: tuple[str, ...] = ()  # local settings that scratch has and git lacks, which may hold secrets
    not_in_scratch: tuple[str, ...] = ()  # ignored files and folders that only the checkout has

    @classmethod
    async def around(
        cls,
        root: Path,
        target: str,
        settings: Settings,
        variables: Mapping[str, str],
        paths: Awaitable[Sequence[str]],
        read: Callable[[str], str | None],
    ) -> Self:
        inherited = {name: value for name, value in variables.items() if not _UNWANTED.fullmatch(name)}
        folders = [folder for folder in (root / target).parents if folder.is_relative_to(root) and folder.is_dir()]
        interpreter, sandbox = await asyncio.gather(
            find_interpreter(settings.python, folders[0], root, inherited), asyncio.to_thread(choose, settings.sandbox)
        )
        clues = Clues(root, folders, interpreter, settings, inherited | settings.env, paths, read)
        return cls(root, target, await suite_command(clues), interpreter, sandbox, settings, inherited)

    @property
    def folder(self) -> str:
        """Where the tests run, from the repository's root."""
        return self.command.folder.relative_to(self.root).as_posix()

    @property
    def arguments(self) -> tuple[str, ...]:
        """The interpreter's arguments for a run of the whole suite."""
        for_pytest = (*self.settings.pytest_args, "--maxfail=0", "--continue-on-collection-errors")
        return (*self.command.arguments, *(for_pytest if self.command.is_pytest else ()))

    @property
    def command_line(self) -> str:
        """What the user can type to see whether the suite starts."""
        return shlex.join((self.interpreter.executable, *self.command.arguments))

    @property
    def guest_command(self) -> tuple[str, ...]:
        return self.interpreter.executable, *self.command.python_options, "-m", "audition_guest"

    @property
    def steady_variables(self) -> dict[str, str]:
        return {name: value for name, value in {**self.inherited, **self.settings.env}.items() if name not in _VOLATILE}

    @functools.cached_property
    def outside_inputs(self) -> list[str]:
        """What tests may depend on unseen: the folders of installed code, and any file that a variable names."""
        path = self.interpreter.path
        folders = [entry for entry in path if entry.endswith("-packages") or not Path(entry).is_relative_to(self.root)]
        values = self.steady_variables.values()
        named = (re.sub(r"^[\w+]+:/*(?=/)", "", value) for value in values)  # as in sqlite:////home/me/test.db
        return [*folders, *(file for file in named if os.path.isabs(file) and os.path.isfile(file))]

    @property
    def environment(self) -> Environment:
        return Environment(
            python=self.interpreter.name,
            platform=self.interpreter.platform,
            packages=self.interpreter.packages,
            sandbox=self.sandbox,
            network=self.settings.network or self.sandbox is not Sandbox.BUBBLEWRAP,
            folder=self.folder,
            command=("python", *self.command.python_options, *self.arguments),
            checks=self.settings.checks,
            variables=tuple(self.settings.env),
        )

    @functools.cached_property
    def conditions(self) -> str:
        """All that is known to bear on a test's outcome, outside the project's files."""
        settings = self.settings
        return repr(
            (
                self.interpreter,
                self.environment,
                sorted(self.steady_variables.items()),
                settings.memory_mb,
                settings.jobs,
                settings.timeout,
                settings.probe_seconds,
            )
        )

    @functools.cached_property
    def installed_copy(self) -> tuple[PurePosixPath, Path] | None:
        """After a plain install: the folder that the package was copied from, and the site-packages that it is in."""
        target = PurePosixPath(self.target)
        sites = [Path(entry) for entry in self.interpreter.path if entry.endswith("-packages")]
        for source in reversed(target.parents):
            if (self.root / source / "__init__.py").exists():
                return None
            top = target.relative_to(source).parts[0]
            is_package = (self.root / source / top / "__init__.py").exists()
            for site in sites:
                if (site / (top if is_package else target.relative_to(source))).exists():
                    return source, site
        return None

    @functools.cached_property
    def import_roots(self) -> tuple[PurePosixPath, ...]:
        """The project's folders that go on the tests' PYTHONPATH."""
        sources = [folder for folder in PurePosixPath(self.target).parents if folder.name == "src"]
        sources = [folder for folder in sources[:1] if not (self.root / folder / "__init__.py").exists()]
        return *(self.installed_copy or ())[:1], *sources

    def originals_of(self, path: str) -> dict[Path, PurePosixPath]:
        """Where code that is not redirected to scratch would find this file, and what in scratch stands in there.

        Where it can, the file's whole package stands in. A waiting process then covers later edits to it too.
        """
        file = whole = PurePosixPath(path)
        while whole.parent.name and (self.root / whole.parent / "__init__.py").exists():
            whole = whole.parent
        if any(PurePosixPath(lacking).is_relative_to(whole) for lacking in self.not_in_scratch):
            whole = file
        found = {self.root / whole: whole}
        if (copy := self.installed_copy) and file.is_relative_to(copy[0]):
            found[copy[1] / file.relative_to(copy[0])] = file
        return found

    def variables(self, scratch: Scratch, hash_seed: int | None = None) -> dict[str, str]:
        variables = {**self.inherited, **self.settings.env}
        if hash_seed and "PYTHONHASHSEED" not in variables:
            variables |= {"PYTHONHASHSEED": str(hash_seed), OUR_HASH_SEED: "1"}
        roots = [scratch.tree / folder for folder in self.import_roots]
        scripts = os.path.dirname(self.interpreter.executable)
        if self.sandbox is not Sandbox.BUBBLEWRAP:
            variables[UNCOVERED] = "1"
        return {
            **variables,
            "AUDITION_GUEST": str(scratch.spare),
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, (GUEST, *roots, variables.get("PYTHONPATH"))))),
            "PATH": os.pathsep.join((scripts, variables.get("PATH", os.defpath))),
        }

    def confinement(self, scratch: Scratch, changed: Iterable[str]) -> Confinement:
        searched = self.inherited.get("PATH", "").split(os.pathsep)
        python = Path(self.interpreter.executable)
        programs: list[str | Path] = [python.parent, python.resolve().parent, *self.interpreter.prefixes, *searched]
        visible: list[str | Path] = [self.root, GUEST, *scratch.readable, *programs, *self.interpreter.path]
        originals = (pair for path in changed for pair in self.originals_of(path).items())
        stand_ins = {original: scratch.tree / ours for original, ours in originals if (scratch.tree / ours).exists()}
        return Confinement(
            self.sandbox,
            writable=(scratch.tree, scratch.spare, scratch.shared),
            visible=tuple(Path(path) for path in visible if os.path.isabs(path)),
            # Even `python -I`, or code that names the original by its path, then gets the candidate.
            stand_ins=stand_ins,
            network=self.settings.network,
            memory_mb=self.settings.memory_mb,
            disk_mb=self.settings.scratch_mb,
        )
