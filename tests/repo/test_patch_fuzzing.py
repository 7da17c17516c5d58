"""Any bytes, given as a patch, make a tree or a refusal. For a longer search, set FUZZ_ROUNDS."""

import asyncio
import contextlib
import os
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from audition.errors import Refusal
from audition.repo.git import Repository
from audition.repo.patch_text import clean_patch
from audition.repo.patches import patched_tree

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 300))
SEEDED = settings(deadline=None, derandomize=True, database=None)
HUNK = b"@@ -1 +1,2 @@\n-A = 1\n+A = 2\n+B\n\\ No newline at end of file\n"
GOOD = [
    b"diff --git a/a.py b/a.py\nindex 1111111..2222222 100644\n--- a/a.py\n+++ b/a.py\n" + HUNK,
    b"--- a.py.orig\t2026-01-01 00:00:00 +0000\n+++ a.py\t2026-01-01 00:00:01 +0000\n" + HUNK,
    b"--- /dev/null\n+++ b/pkg/new.py\n@@ -0,0 +1 @@\n+N = 1\n",
    b"diff --git pkg/b.py c.py\nsimilarity index 100%\nrename from pkg/b.py\nrename to c.py\n",
    b"From " + b"1" * 40 + b" Mon\n\n---\ndiff --git a/a.py b/a.py\nold mode 100644\nnew mode 100755\n-- \n2.39\n",
]
PIECES = [*(bytes([byte]) for byte in b'\0\r\n\t "\\/+-@\xff'), b"", b"\r\n", b"\x1b[32m", b"\n\x1b[m", b"\xef\xbb\xbf"]
PIECES += [b"..", b".git", b"pkg", b"/dev/null", b"0", b"9" * 5000, b"120000", b"160000", b"040000", HUNK, *GOOD]
PIECES += [b"GIT binary patch\nliteral 9\n", b"deleted file mode 100644\n"]


@st.composite
def damaged(draw):
    parts = re.findall(rb"\w+|.", draw(st.sampled_from(GOOD)), re.S)
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(parts)))
        parts[at : at + draw(st.sampled_from((0, 1, 3, 999)))] = [draw(st.sampled_from(PIECES) | st.binary(max_size=4))]
    return b"".join(parts)


@settings(SEEDED, max_examples=ROUNDS)
@given(damaged() | st.binary())
def test_any_bytes_are_cleaned_or_refused(content):
    with contextlib.suppress(Refusal):
        clean_patch(content, "fix.patch", {"a.py"})


def test_any_bytes_give_a_tree_or_a_refusal(user):
    repo, head, file = asyncio.run(Repository.containing(user.root)), user.head, user.home / "fix.patch"
    before = user.state()

    @settings(SEEDED, max_examples=ROUNDS // 8)  # each starts git several times
    @given(damaged() | st.binary())
    def check(content):
        file.write_bytes(content)
        try:
            tree = asyncio.run(patched_tree(repo, head, file, file.name, user.home / "index"))
        except Refusal as refusal:
            assert str(refusal).startswith("fix.patch ")
        else:
            assert user.git("cat-file", "-t", tree) == "tree\n"

    check()
    assert user.state() == before
