"""A patch as people save it gives the tree that a clean one gives, or a refusal that names the cause."""

import re
import subprocess

import pytest

from audition.errors import Refusal
from audition.repo.git import Repository
from audition.repo.patches import MAX_PATCH_BYTES, patched_tree

OLD = "import os\n\n\ndef f():\n    return 1\n\n\n\ndef g():\n    return 2\n"
NEW = OLD.replace("return 1", "return 'é'")
BEFORE = {"b.py": OLD, "pkg/b.py": OLD, "pkg/gone.py": "GONE = 1\n", "pkg/z z.py": OLD}
AFTER = {"pkg/b.py": NEW, "pkg/gone.py": None, "pkg/né.py": "N = 1", "pkg/z z.py": NEW}
HUNK = "@@ -1 +1 @@\n-A = 1\n+A = 2\n"
SMALL = f"--- a/a.py\n+++ b/a.py\n{HUNK}"


async def tree_of(user, patch, commit="HEAD"):
    file, repo = user.home / "fix.patch", await Repository.containing(user.root)
    file.write_bytes(patch if isinstance(patch, bytes) else patch.encode())
    return await patched_tree(repo, await repo.resolve(commit), file, file.name, user.home / "index")


def committed(user, before, after):
    """The tree that a patch from HEAD~ to HEAD must give."""
    user.commit(before)
    user.commit(after)
    return user.git("rev-parse", "HEAD^{tree}").strip()


def diff(folder, *words):
    return subprocess.run(["diff", *words], cwd=folder, capture_output=True).stdout


def stripped(text):
    return re.sub(r"(?m) +$", "", text)


def from_windows(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


@pytest.mark.parametrize(
    "command",
    ["diff HEAD~", "diff HEAD~ --no-prefix", "diff HEAD~ -U0", "show --color --stat -p", "format-patch -1 --stdout"],
)
async def test_what_git_prints_however_it_is_saved(user, command):
    tree = committed(user, BEFORE, AFTER)
    patch = user.git(*command.split())
    for saved in (patch, from_windows(patch), stripped(patch), patch[:-1], from_windows(stripped(patch).rstrip())):
        assert await tree_of(user, saved, "HEAD~") == tree, saved


@pytest.mark.parametrize("prefixes", ["--no-prefix", "--src-prefix=i/"])
async def test_a_rename_an_empty_file_and_a_binary_one(user, prefixes):
    tree = committed(user, {"old/c.py": OLD}, {"old/c.py": None, "new/c.py": NEW, "pkg/e.py": "", "z.bin": b"\0\xff"})
    assert await tree_of(user, user.git("diff", "HEAD~", "--binary", prefixes).rstrip(), "HEAD~") == tree


async def test_a_series_of_mails_whose_message_quotes_a_diff(user):
    committed(user, BEFORE, AFTER)
    user.write({"pkg/b.py": NEW + "X = 1\n"})
    user.git("commit", "--all", "--message", f"Not like this\n\n{SMALL}")
    tree = user.git("rev-parse", "HEAD^{tree}").strip()
    assert await tree_of(user, user.git("format-patch", "-2", "--stdout"), "HEAD~2") == tree


async def test_two_folders_that_diff_compared(user):
    tree = committed(user, BEFORE, AFTER)
    for folder, commit in (("old", "HEAD~"), ("new", "HEAD")):
        user.git("worktree", "add", "--detach", user.home / folder, commit)
    for names in (("old", "new"), (user.home / "old", user.home / "new")):
        assert await tree_of(user, diff(user.home, "-ruN", "--exclude=.git", *names), "HEAD~") == tree
    with pytest.raises(Refusal, match="names a file without giving its change"):
        await tree_of(user, diff(user.home, "-ru", "--exclude=.git", "old", "new"), "HEAD~")


async def test_a_path_without_a_prefix_keeps_its_folder(user):
    tree = committed(user, BEFORE, {"pkg/b.py": NEW, "pkg/c.py": NEW})
    user.write({"pkg/b.py.orig": OLD, "copy/b.py": OLD})
    added = diff(user.root, "-u", "/dev/null", "pkg/c.py")
    for names in (("pkg/b.py.orig", "pkg/b.py"), ("./pkg/b.py.orig", "./pkg/b.py"), ("copy/b.py", "pkg/b.py")):
        assert await tree_of(user, diff(user.root, "-u", *names) + added, "HEAD~") == tree


async def test_files_keep_their_line_ends_encodings_and_colour_codes(user):
    old, new = (text.replace("\n", "\r\n").encode("latin-1") for text in (OLD, NEW + "RED = '\x1b[31m'"))
    tree = committed(user, {"w.py": old}, {"w.py": new})
    user.git("diff", "HEAD~", f"--output={user.home / 'clean'}")
    patch = (user.home / "clean").read_bytes()
    for saved in (patch, patch.replace(b"\n", b"\r\n"), re.sub(rb"\r?\n", b"\r\n", patch), patch.replace(b"\r", b"")):
        assert await tree_of(user, saved, "HEAD~") == tree
    with pytest.raises(Refusal, match="colour codes inside line"):
        await tree_of(user, user.git("diff", "HEAD~", "--color"), "HEAD~")


REFUSED = {
    "UTF-16": SMALL.encode("utf-16"),
    "no unified diff": "",
    "CR alone": SMALL.replace("\n", "\r"),
    "spaces added": SMALL.replace("\n", "  \n"),
    "over 10 MB": bytes(MAX_PATCH_BYTES + 1),
    "more lines in a hunk": SMALL + "+B = 3\n",
    "not those that its `@@` line counts, at line 5": SMALL.replace("+A", "A"),
    "cut off": SMALL.removesuffix("+A = 2\n"),
    "lacks a hunk's header": "diff --git a/n.py b/n.py\nnew file mode 100644\n--- /dev/null\n+++ b/n.py\n",
    "without a valid header": SMALL + "@@ ... @@\n-x\n+y\n",
    "without giving its change": SMALL + "Binary files a/x.png and b/x.png differ\n",
    "transfer encoding": "Content-Transfer-Encoding: quoted-printable\n\n" + SMALL.replace("= 2", "=3D 2"),
    "other line ends or spaces": SMALL.replace("A = 1", "A  = 1"),
    "does not apply": SMALL.replace("A = 1", "A = 0"),
    "invalid path": "--- /dev/null\n+++ ../out.py\n@@ -0,0 +1 @@\n+A = 1\n",
}


async def test_a_refusal_names_the_cause(user):
    before = user.state()
    for cause, patch in REFUSED.items():
        with pytest.raises(Refusal, match=rf"^fix\.patch .*{cause}"):
            await tree_of(user, patch)
    assert user.state() == before
