"""Rewrite a patch, as an editor, a terminal or `diff -u` left it, into the form that `git diff` prints.

`git apply` passes over every line that it does not understand, and guesses at paths. It would apply a part of a damaged
patch without a word, so such damage is refused here. Lines keep their numbers, for the sake of git's own messages.
"""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NoReturn

from audition.errors import Refusal
from audition.python.text import same_start

MAKE_IT_AGAIN = "Make it again with `git diff --binary --no-color --output=FILE`."
_USUAL_CONTEXT_LINES = 3
_NO_FILE = "/dev/null"
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_FIRST_HEADER = re.compile(r"^(?:diff --git|\+\+\+) .*", re.M)
_HUNK = re.compile(r"@@ -[0-9]+(?:,([0-9]{1,9}))? \+[0-9]+(?:,([0-9]{1,9}))? @@")
_NAME_AND_DATE = re.compile(r"(.*?)(\t.*| \d{4}-\d\d-\d\d \d\d:.*|)")
_MAIL = re.compile(r"From [0-9a-f]{40,64} ")
_ENCODED_MAIL = re.compile(r"Content-Transfer-Encoding: *(?:quoted-printable|base64)", re.I)
# How `diff` mentions a file whose content it does not give.
_LEFT_OUT = re.compile(r"Only in [^:]+: |(?:Binary files|Files|Symbolic links) .* differ$|diff --(?:cc|combined) ")


@dataclass(frozen=True)
class CleanPatch:
    content: bytes
    for_crlf_files: bytes  # the same, if the files that it edits have CRLF line ends, which saving it has hidden
    has_context: bool


def clean_patch(content: bytes, name: str, paths: Collection[str]) -> CleanPatch:
    """`name` is for messages. `paths` are the files that the patch is to be applied to."""
    text = content.decode("utf-8-sig", "surrogateescape")  # the files that it changes may have any encoding
    if text.startswith("\x1b[") or "\n\x1b[" in text:  # in a plain patch, a file's own codes never begin a line
        text = _without_colours(text, name)
    if not (header := _FIRST_HEADER.search(text)) and not _ENCODED_MAIL.search(text):
        if "\0" in text:
            raise Refusal(f"{name} is UTF-16 or binary, and a patch must be UTF-8. {MAKE_IT_AGAIN}")
        if "\r@@ " in text:
            raise Refusal(f"{name} ends its lines with CR alone. {MAKE_IT_AGAIN}")
        raise Refusal(f"{name} holds no unified diff. Give a file that `git diff` or `diff -u` wrote.")
    if header and header[0].removesuffix("\r").endswith(" "):
        raise Refusal(f"{name} has spaces added to the ends of its lines, as a terminal's copy has. {MAKE_IT_AGAIN}")
    lines = text.removesuffix("\n").split("\n")
    if header and header[0].endswith("\r"):  # only saving it puts a CR on a header
        lines = [line.removesuffix("\r") for line in lines]
    return _Cleaner(lines, name, paths).clean()


def _without_colours(text: str, name: str) -> str:
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        pieces = _COLOUR.split(line)
        lines.append("".join(pieces))
        # git colours an added line's sign, its text and its stray spaces. Any other code may be the file's own.
        if lines[-1].startswith("+") and sum(bool(piece.lstrip("+").strip()) for piece in pieces) > 1:
            raise Refusal(f"{name} has colour codes inside line {number}, which may be the file's own. {MAKE_IT_AGAIN}")
    return "\n".join(lines)


class _Cleaner:
    """Goes down the lines once, and changes them in place."""

    def __init__(self, lines: list[str], name: str, paths: Collection[str]) -> None:
        self._lines, self._name, self._paths = lines, name, paths
        self._at = 0
        self._of_existing_files: set[int] = set()  # the lines of hunks that end as their file's lines do
        self._has_context = False

    def clean(self) -> CleanPatch:
        while self._at < len(self._lines):
            line = self._line()
            if _MAIL.match(line):
                self._blank_out_message()
            elif line.startswith("diff --git "):
                self._read_git_file()
            elif line.startswith("--- ") and self._line(1).startswith("+++ "):
                self._read_plain_file()
            else:
                self._skip_other_line()
        with_cr = [
            line.removesuffix("\r") + "\r" if number in self._of_existing_files else line
            for number, line in enumerate(self._lines)
        ]
        return CleanPatch(_as_bytes(self._lines), _as_bytes(with_cr), self._has_context)

    def _blank_out_message(self) -> None:
        """A commit's message may quote a diff."""
        while self._at < len(self._lines) and self._line() != "---" and not self._line().startswith("diff --git "):
            self._refuse_encoded_mail()
            self._lines[self._at] = ""
            self._at += 1

    def _skip_other_line(self) -> None:
        self._refuse_encoded_mail()
        if _LEFT_OUT.match(self._line()):
            self._refuse("names a file without giving its change", f"{MAKE_IT_AGAIN} `diff -r` needs -N.")
        if self._line().startswith("@@"):
            self._refuse("has a hunk without a valid header")
        self._at += 1

    def _refuse_encoded_mail(self) -> None:
        if _ENCODED_MAIL.match(self._line()):
            self._refuse("is a mail in a transfer encoding", "Apply it to a branch with `git am`, and review that.")

    def _read_git_file(self) -> None:
        start, names = self._at, self._line().removeprefix("diff --git ")
        old = new = names[: len(names) // 2]  # names may hold spaces, so only two equal ones can be told apart
        self._at += 1
        while re.match(r"(old|new|deleted|copy|rename|similarity|dissimilarity|index) ", self._line()):
            if moved := re.fullmatch(r"(?:rename|copy) (from|to) (.*)", self._line()):
                old, new = (moved[2], new) if moved[1] == "from" else (old, moved[2])
            self._at += 1
        lacks_prefixes = names == f"{old} {new}"  # as after `git diff --no-prefix`
        if lacks_prefixes:
            self._lines[start] = f"diff --git {_prefixed('a/', old)} {_prefixed('b/', new)}"
        if self._line().startswith("--- ") and self._line(1).startswith("+++ "):
            old, new = self._line()[4:], self._line(1)[4:]
            self._read_hunks(*((_prefixed("a/", old), _prefixed("b/", new)) if lacks_prefixes else (old, new)))

    def _read_plain_file(self) -> None:
        (old, old_date), (new, new_date) = _name_and_date(self._line()), _name_and_date(self._line(1))
        quote = '"' if '"' in (old[:1], new[:1]) else ""
        path = quote + _path_meant(old.strip('"'), new.strip('"'), self._paths) + quote
        # The dates stay, since `diff -N` marks a missing file with the year 1970.
        self._read_hunks(
            f"{old if old == _NO_FILE else _prefixed('a/', path)}\t{old_date}",
            f"{new if new == _NO_FILE else _prefixed('b/', path)}\t{new_date}",
        )

    def _read_hunks(self, old: str, new: str) -> None:
        self._lines[self._at : self._at + 2] = f"--- {old}", f"+++ {new}"
        self._at += 2
        if not _HUNK.match(self._line()):
            self._refuse("lacks a hunk's header, such as `@@ -1,3 +1,4 @@`,")
        while hunk := _HUNK.match(self._line()):
            self._at += 1
            self._read_hunk(int(hunk[1] or 1), int(hunk[2] or 1), is_new_file=hunk[0].startswith("@@ -0,0 "))
        while self._at < len(self._lines) and self._line()[:1] in ("", " "):
            self._at += 1
        if self._line().startswith(("+", "-")) and not self._line().startswith("--"):  # a header, or a mail's signature
            self._refuse("has more lines in a hunk than its `@@` line counts,")

    def _read_hunk(self, old: int, new: int, is_new_file: bool) -> None:
        """`old` and `new` count the lines that are still to come on each side."""
        while old or new or self._line().startswith("\\"):
            if self._at == len(self._lines):
                if not old == new <= _USUAL_CONTEXT_LINES:
                    self._refuse("is cut off in the middle of a hunk")
                self._lines.append("")  # editors drop blank lines at the end. git checks that the file has them
            if self._line() in ("", "\r"):
                self._lines[self._at] = " " + self._line()
            sign = self._line()[0]
            old, new = old - (sign in " -"), new - (sign in " +")
            if sign not in " -+\\" or min(old, new) < 0:
                self._refuse("has a hunk whose lines are not those that its `@@` line counts,")
            self._has_context |= sign == " "
            if not is_new_file and sign != "\\" and not self._line(1).startswith("\\"):  # "\ No newline at end of file"
                self._of_existing_files.add(self._at)
            self._at += 1

    def _line(self, ahead: int = 0) -> str:
        return self._lines[self._at + ahead] if self._at + ahead < len(self._lines) else ""

    def _refuse(self, fault: str, advice: str = MAKE_IT_AGAIN) -> NoReturn:
        raise Refusal(f"{self._name} {fault} at line {min(self._at + 1, len(self._lines))}. {advice}")


def _name_and_date(header: str) -> tuple[str, str]:
    found = _NAME_AND_DATE.fullmatch(header[4:])
    assert found
    return found[1].rstrip(), found[2].strip()


def _path_meant(old: str, new: str, paths: Collection[str]) -> str:
    """The file in the repository, given the two names that `diff` was run on."""
    if _NO_FILE in (old, new):
        return posixpath.normpath(new.removeprefix("b/") if old == _NO_FILE else old.removeprefix("a/"))
    if old.startswith("a/") and new == f"b/{old[2:]}":
        return posixpath.normpath(old[2:])
    old, new = posixpath.normpath(old), posixpath.normpath(new)
    if known := [name for name in (new, old) if name in paths]:  # the other is a copy, such as `x.py.orig`
        return known[0]
    # Two folders were compared, so the path is the ending that both names have.
    parts = new.split("/")
    shared = same_start(old.split("/")[::-1], parts[::-1])
    return "/".join(parts[-shared:]) if shared else new


def _prefixed(prefix: str, name: str) -> str:
    if name == _NO_FILE:
        return name
    return f'"{prefix}{name[1:]}' if name.startswith('"') else prefix + name


def _as_bytes(lines: list[str]) -> bytes:
    """With a blank line at the end, which a binary patch needs and an editor may have dropped."""
    return "\n".join((*lines, "", "")).encode(errors="surrogateescape")
