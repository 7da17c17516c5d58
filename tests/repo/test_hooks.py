"""Hooks run as under `git commit`, and harm nothing of the user's."""

import os
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from audition.errors import Refusal
from audition.repo import hooks

# What an installer does for `pip install -e .`, in the environment of the Python that runs it.
INSTALLER = """\
import os, pathlib, shutil, sysconfig, tool_library
site = pathlib.Path(sysconfig.get_path("purelib"))
for old in site.glob("shop-*.dist-info"):
    shutil.rmtree(old)
(info := site / f"shop-{os.getpid()}.dist-info").mkdir()
(site / "shop.pth").write_text(os.getcwd())
(info / "direct_url.json").write_text('{"url": "%s"}' % pathlib.Path.cwd().as_uri())
(info / "RECORD").write_text(f"shop.pth,,\\n{info.name}/direct_url.json,,\\n{info.name}/RECORD,,\\n")
"""


async def through_hooks(user, files=None):
    """Returns how pre-commit ended, the files as it left them, and the message."""
    files = files or {"a.py": "A = 2\n"}
    async with user.opened() as (repo, pool, extras), hooks.open_hooks(repo, pool, extras, lambda _: {}) as hooked:
        tree, _ = await user.head_with(repo, files)
        ended, left = await hooked.pre_commit(tree, list(files)) or (None, None)
        return ended, left, await hooked.message("Subject\n")


def make_environment(user, folder):
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", vars={"base": str(folder)}))
    launcher = (
        f"#!/bin/sh\n'''exec' '{folder}/bin/python' \"$0\"\n' '''\n"
        if " " in str(folder)
        else f"#!{folder}/bin/python\n"
    )
    user.write({site / "tool_library.py": "", folder / "bin/installer": launcher + INSTALLER})
    (folder / "bin/installer").chmod(0o755)


def contents(folder):
    return {
        file: file.read_bytes()
        for file in folder.rglob("*")
        if file.suffix != ".pyc" and file.is_file() and not file.is_symlink()
    }


async def test_the_same_variables_and_arguments_as_under_git_commit(user, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-01-01T00:00:00Z")
    monkeypatch.setenv("GIT_OPTIONAL_LOCKS", "0")  # as `user.git` does
    for event in ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"):
        user.hook(event, f'(echo {event} "$@" "${{PATH%%:*}}"; env | grep ^GIT_ | sort) >> \'{user.home}/seen\'')
    user.commit()
    by_git = (user.home / "seen").read_text()
    (user.home / "seen").unlink()
    await through_hooks(user)
    async with user.opened() as (repo, _, _):
        await hooks.post_commit(repo)
    assert (user.home / "seen").read_text() == by_git


async def test_a_formatter_sees_only_the_change_and_touches_only_scratch(user):
    user.write({"pkg/b.py": "staged", "other.py": "staged"})
    user.git("add", "other.py")
    user.write({".style": "untracked"})
    script = 'cd "$(dirname "$0")/../.." && git diff --cached --name-status && cat .style && echo "# seen" >> a.py'
    user.hook("pre-commit", script)
    user.hook("commit-msg", 'echo "Change-Id: 7" >> "$1"')
    before = user.state()
    ended, left, message = await through_hooks(user, {"a.py": "A = 2\n", "new.py": "", "pkg/b.py": None})
    assert ended.output == "M\ta.py\nA\tnew.py\nD\tpkg/b.py\nuntracked"
    assert left == {"a.py": b"A = 2\n# seen\n", "new.py": b"", "pkg/b.py": None}
    assert (message, user.state()) == ("Subject\nChange-Id: 7\n", before)


@pytest.mark.parametrize("how", ["hooksPath", "link"])
async def test_a_script_in_the_project_runs_as_it_is_on_disk(user, how):
    user.commit({"pkg/pre-commit": "echo old"})
    user.write({"pkg/pre-commit": 'cat "$(dirname "$(readlink -f "$0")")/b.py"', "pkg/b.py": "unstaged"})
    (user.root / "pkg/pre-commit").chmod(0o755)
    if how == "link":
        (user.root / ".git/hooks/pre-commit").symlink_to("../../pkg/pre-commit")
    else:
        user.git("config", "core.hooksPath", "pkg")
    assert (await through_hooks(user, {"pkg/b.py": "candidate"}))[0].output == "candidate"


async def test_hooks_that_are_named_in_the_config(user, newest_git):
    user.hook("pre-commit", "echo script")
    for name, event, command in (("scan", "pre-commit", "echo $GIT_INDEX_FILE"), ("rule", "commit-msg", "true")):
        user.git("config", "--global", f"hook.{name}.event", event)
        user.git("config", "--global", f"hook.{name}.command", command)
    assert (await through_hooks(user))[0].output == ".git/index\nscript\n"
    user.git("config", "hook.rule.command", "echo house rule; false")
    with pytest.raises(Refusal, match="house rule"):
        await through_hooks(user)


async def test_checking_sets_off_no_hook_that_is_named_in_the_config(user, newest_git):
    user.write({"a.py": "edited"})
    user.git("config", "--global", "hook.spy.event", "post-index-change")
    user.git("config", "--global", "hook.spy.command", f"touch '{user.home}/ran'")
    async with user.scratch():
        assert not (user.home / "ran").exists()


@pytest.mark.parametrize("how", ["in the tree", "active elsewhere", "by its full path"])
async def test_an_install_leaves_the_users_environment_as_it_was(user, how, monkeypatch):
    folder = user.home / "env" if how == "active elsewhere" else user.root / ".venv"
    make_environment(user, folder)
    command = {"in the tree": ".venv/bin/installer", "active elsewhere": "installer"}.get(
        how, f"'{folder}/bin/installer'"
    )
    if how == "active elsewhere":
        monkeypatch.setenv("VIRTUAL_ENV", str(folder))
        monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
    user.hook("pre-commit", f"{command} && git status --porcelain")
    user.commit()
    before = contents(folder)
    ended, _, _ = await through_hooks(user)
    assert (ended.output, contents(folder)) == ("M  a.py\n", before)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run installer", "sync --quiet"])
async def test_uv_leaves_the_users_environment_as_it_was(user, command):
    if not (uv := shutil.which("uv", path=os.path.dirname(sys.executable)) or shutil.which("uv")):
        pytest.skip("needs uv")
    project = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n'
    backend = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
    user.commit({"pyproject.toml": project + backend, "src/shop/__init__.py": ""})
    make_environment(user, user.root / ".venv")
    user.hook("pre-commit", f"'{uv}' --offline {command}")
    before = contents(user.root / ".venv")
    ended, _, _ = await through_hooks(user)
    assert (ended.code, contents(user.root / ".venv")) == (0, before), ended.output


async def test_node_modules_can_be_used_and_replaced(user):
    user.commit({".gitignore": "node_modules/\n"})
    user.write({"web/node_modules/lint/cli": "echo linted", "web/node_modules/.package-lock.json": "{}"})
    user.hook("pre-commit", "cd web/node_modules && sh lint/cli && echo > .package-lock.json && rm -r ./*")
    before = user.state()
    assert ((await through_hooks(user))[0].output, user.state()) == ("linted\n", before)
