"""Escape text from users, tests and models, so that it cannot act as markup or as terminal commands."""

import re

# Control characters can drive a terminal, and direction marks can make code read as other code.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# No more than can act is escaped, since some editors show Markdown as it is written. `_` within a word cannot.
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])")


def plain(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 300) -> str:
    line = plain(text).replace("\n", "\\n").replace("\t", " ")
    return line if len(line) <= limit else line[: limit - 1] + "…"


def quoted(code: str, limit: int = 300) -> str:
    """Code within a sentence. A backtick of its own would end it early, so that becomes one that only looks alike."""
    return "`{}`".format(one_line(code, limit).replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}") or " ")


def unlinked(text: str) -> str:
    """For an editor's notification, where `[text](command:...)` would become a link."""
    return plain(text).replace("](", "] (")


def markdown_code(text: str, limit: int = 300, in_table: bool = False) -> str:
    """A code span: the one place in Markdown where no link, tag or emphasis can form, not even from a bare URL."""
    line = one_line(text, limit) or " "
    if in_table:  # Markdown renderers disagree about an escaped bar, so use a character that looks like one
        line = line.replace("|", "\N{BOX DRAWINGS LIGHT VERTICAL}")
    fence = "`" * (_longest_fence(line) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def markdown_text(text: str, in_table: bool = False) -> str:
    """A sentence. Its parts in backticks stay code, as does any word that a renderer could make into a link."""
    written = ""
    for place, part in enumerate(re.split(r"`([^`]+)`|(\S*(?://|@|www\.)\S*)", one_line(text, 2_000).strip())):
        is_code = place % 3 != 0  # `split` gives each piece of prose, and then the pattern's two groups
        if part and is_code:
            if written.endswith("`"):  # two fences must not touch
                written += " "
            written += markdown_code(part, 1_000, in_table)
        elif part:
            written += _MARKUP.sub(r"\\\g<0>", part)
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", written)  # which would begin a list


def _longest_fence(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)
