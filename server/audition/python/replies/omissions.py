"""Recognise where a reply stands in for code instead of writing it."""

import ast
import re

from audition.python.comments import comments_in
from audition.python.locate import Function
from audition.python.names import own_nodes
from audition.python.nodes import FunctionNode, is_ellipsis, is_stub, statements
from audition.python.text import indent_of, split_lines

_MAX_COMMENT = 200
# An omission speaks of the code itself. "Other values are returned unchanged" speaks of what the code does.
_CODE = (
    r"code|functions?|methods?|implementation|logic|body|class|file|module|lines|imports|definitions|branches|checks"
)
_OLD = r"rest of|remainder of|existing|previous|remaining|original|other"
_KEPT = r"unchanged|(?:the )?same(?: as (?:before|above))?|as (?:before|above|is|it was)|omitted(?: for brevity)?|here"
_STAYS = r"(?:(?:is|are|remains?|stays?|goes|go|left|kept|continues?) )*"
_SUBJECT = rf"(?:keep )?(?:all )?(?:the |your )?(?:{_OLD}) (?:\w+ ){{0,3}}(?:{_CODE})"
_SAYS_KEPT = re.compile(rf"(?:{_SUBJECT}|(?:the )?rest|everything else) {_STAYS}(?:{_KEPT})|(?:{_CODE}) omitted.*")
_BESIDE_DOTS = re.compile(rf"(?:{_SUBJECT}|(?:the )?rest|{_KEPT})(?: .*)?")
_WHOLE_BODY = re.compile(r"(?:no changes?(?: needed| here)?|unchanged|same as (?:before|above)|as before|omitted)")
_ELIDED_PARAMETERS = re.compile(r"^([ \t]*+(?:async )?def \w++\((?:self, )?)\.\.\.\)", re.M)


def is_omission(comment: str) -> bool:
    if len(comment) > _MAX_COMMENT:
        return False
    words = _words(comment)
    has_dots = re.match(r"#[\s(\[]*+(?:\.\.\.|…)", comment) or re.search(r"(?:\.\.\.|…)\W*$", comment)
    return bool(_SAYS_KEPT.fullmatch(words) or (has_dots and _BESIDE_DOTS.fullmatch(words)))


def leaves_code_out(text: str, node: FunctionNode, function: Function | None) -> bool:
    """`text` and `node` are the reply's version of `function`, which is None if the reply adds it."""
    before = 0 if function is None or function.is_stub else _ellipses(function.syntax)
    if "..." in text and _ellipses(node) > before:
        return True
    comments = (comment for comment in comments_in(text) if is_omission(comment.string))
    # Beside a real statement, a comment describes that statement.
    alone = [comment.string for comment in comments if comment.line[: comment.start[1]].strip() in ("", "pass")]
    return any(function is None or comment not in function.text for comment in alone)


def is_placeholder(node: ast.stmt) -> bool:
    """A definition that only marks where one stands: a stub, `X = ...`, or `X = {...}`."""
    if isinstance(node, FunctionNode | ast.ClassDef):
        return is_stub(node)
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
    parts = value.elts if isinstance(value, ast.List | ast.Set | ast.Tuple) else [value]
    return bool(parts) and all(isinstance(part, ast.Constant) and part.value is ... for part in parts)


def with_placeholders_completed(text: str) -> str:
    """Make two common placeholders parse: `def g(...):`, and a body that is only a comment such as `# unchanged`."""
    lines = split_lines(_ELIDED_PARAMETERS.sub(r"\1)", text))
    filled = [number for number, line in enumerate(lines) if line.strip()]
    for above, number, below in zip(filled, filled[1:], [*filled[2:], None], strict=False):
        comment, margin = lines[number].strip(), indent_of(lines[number])
        is_whole_body = lines[above].rstrip().endswith(":") and (below is None or indent_of(lines[below]) < margin)
        if is_whole_body and comment.startswith("#") and _stands_for_a_body(comment):
            lines[number] = f"{margin}# ... unchanged\n{margin}...\n"  # still an omission if it is inside a function
    return "".join(lines)


def _stands_for_a_body(comment: str) -> bool:
    return is_omission(comment) or comment.lstrip("# ") == "..." or bool(_WHOLE_BODY.fullmatch(_words(comment)))


def _words(comment: str) -> str:
    return " ".join(re.findall(r"\w+", comment.lower()))


def _ellipses(node: FunctionNode) -> int:
    """`except E: ...` is a usual way to ignore an error, so it does not count."""
    parts = [part for statement in statements(node) for part in (statement, *own_nodes(statement))]
    nested = {id(part.body[0]) for part in parts if isinstance(part, ast.ExceptHandler | FunctionNode | ast.ClassDef)}
    return sum(is_ellipsis(part) and id(part) not in nested for part in parts)
