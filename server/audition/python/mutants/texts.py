"""A mistake as text: in words, in its file, and together with all the others behind a switch."""

import ast
import copy
from collections.abc import Mapping
from dataclasses import dataclass

from audition.guest.audition_guest.switch import SWITCH
from audition.python.locate import Module
from audition.python.mutants.mistakes import Mistake, Sort
from audition.python.text import is_code, parse, split_at

_SHORT = 40  # characters
_LOOSE = ast.BinOp | ast.BoolOp | ast.Compare | ast.IfExp | ast.UnaryOp | ast.Lambda


@dataclass(frozen=True)
class Written:
    module: Module
    mistake: Mistake

    @property
    def can_be_switched(self) -> bool:
        """A statement needs its lines to itself."""
        old = self.mistake.old
        return isinstance(old, ast.expr) or not (self._before.strip() or is_code(self._after))

    @property
    def line(self) -> int:
        return self.mistake.old.lineno

    @property
    def code(self) -> str:
        return self.module.lines[self.line - 1].strip()

    @property
    def mutant(self) -> str:
        """The line with the mistake in it."""
        return f"{self._before}{self._bracketed if self._needs_brackets else self._new}{self._after}".strip()

    @property
    def words(self) -> str:
        old, new = ast.unparse(self.mistake.old), self.mistake.new
        match new:
            case ast.Pass():
                return f"without `{old}`"
            case ast.Tuple([]):
                return f"without `except {old}`"
            case ast.Constant(value) if self.mistake.sort is Sort.CONDITION:
                return f"with `{old}` {'always' if value else 'never'} true"
            case ast.Call(callee, _, keywords) if len(keywords) < len(had := getattr(self.mistake.old, "keywords", ())):
                if self.mistake.sort is Sort.FORGOTTEN and callee is getattr(self.mistake.old, "func", None):
                    (left_out,) = (keyword for keyword in had if keyword not in keywords)
                    return f"without `{ast.unparse(left_out)}` in `{ast.unparse(callee)}(...)`"
            case ast.Constant():  # by itself, a number does not say which is meant
                before, after = self._in_its_expression()
                return f"with `{after}` for `{before}`"
            case ast.BinOp() | ast.Compare() if len(old) > _SHORT and self.mistake.sort is not Sort.FORGOTTEN:
                changed = (
                    pair for pair in zip(old.split(), ast.unparse(new).split(), strict=False) if len(set(pair)) > 1
                )
                if (signs := next(changed, None)) and not any(map(str.isalnum, "".join(signs))):
                    return f"with `{signs[1]}` for `{signs[0]}`"
        return f"with `{ast.unparse(new)}` for `{old}`"

    @property
    def text(self) -> str:
        """The whole file with this one mistake."""
        return self._text_with(self._bracketed)

    @property
    def span(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The line's index and the character's, of its start and of its end."""
        old, lines = self.mistake.old, self.module.lines
        last = (old.end_lineno or old.lineno) - 1
        return (old.lineno - 1, len(self._before)), (last, len(lines[last]) - len(self._after))

    def switch(self, number: int) -> tuple[str, str]:
        """What goes before and after the old code, so that the new runs while the switch has this number."""
        if isinstance(self.mistake.old, ast.expr):
            return f"(({self._new}) if {SWITCH} == {number} else (", "))"
        return f"if {SWITCH} == {number}: {self._new}\n{self._before}el", ""

    def _in_its_expression(self) -> tuple[str, str]:
        """The old and the new code, each with what stands right around it, if that is short."""
        old, new = self.mistake.old, self.mistake.new
        holders = (part for part in ast.walk(self.mistake.statement) if old in ast.iter_child_nodes(part))
        holder = next(holders, None)
        if not isinstance(holder, ast.expr | ast.keyword) or len(ast.unparse(holder)) > _SHORT:
            return ast.unparse(old), ast.unparse(new)
        return ast.unparse(holder), ast.unparse(copy.deepcopy(holder, {id(old): new}))

    def _text_with(self, new: str) -> str:
        (first, start), (last, end), lines = *self.span, self.module.lines
        return "".join((*lines[:first], lines[first][:start], new, lines[last][end:], *lines[last + 1 :]))

    @property
    def _bracketed(self) -> str:
        return f"({self._new})" if isinstance(self.mistake.old, ast.expr) else self._new

    @property
    def _needs_brackets(self) -> bool:
        if not isinstance(self.mistake.new, _LOOSE):
            return False
        try:
            return ast.dump(parse(self._text_with(self._new))) != ast.dump(parse(self.text))
        except SyntaxError:
            return True

    @property
    def _before(self) -> str:
        return split_at(self.module.lines[self.line - 1], self.mistake.old.col_offset)[0]

    @property
    def _after(self) -> str:
        old = self.mistake.old
        return split_at(self.module.lines[(old.end_lineno or old.lineno) - 1], old.end_col_offset or 0)[1]

    @property
    def _new(self) -> str:
        new = self.mistake.new
        has_f_string = any(isinstance(part, ast.JoinedStr) for part in ast.walk(new))
        return ast.unparse(_FStringsAsWritten(self.module).visit(copy.deepcopy(new)) if has_f_string else new)


class _FStringsAsWritten(ast.NodeTransformer):
    """From 3.12 on, Python writes an f-string in a way that the project's own Python may not read."""

    def __init__(self, module: Module) -> None:
        self._module = module

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        written = ast.get_source_segment(self._module.text, node) or ""
        return ast.Name(f"({written})" if node.end_lineno != node.lineno else written)


def switched(module: Module, by_number: Mapping[int, Written]) -> str:
    """The file with all these mistakes in it. It behaves as it did while the switch is 0."""
    insertions: list[tuple[tuple[int, int], tuple[int, ...], str]] = []
    statements = set()
    for number, written in by_number.items():
        (start, end), (opening, closing) = written.span, written.switch(number)
        is_an_expression = isinstance(written.mistake.old, ast.expr)
        # At one place, what ends comes first. Then statements, and then expressions from the outermost in.
        insertions.append((start, (1, 2 * is_an_expression, -end[0], -end[1]), opening))
        insertions.append((end, (0,), closing))
        if not is_an_expression:
            statements.add(start)
    insertions += ((start, (1, 1), "se: ") for start in statements)  # the last `el` of each chain becomes `else`
    lines = list(module.lines)
    for (line, column), _, text in sorted(insertions, reverse=True):
        lines[line] = f"{lines[line][:column]}{text}{lines[line][column:]}"
    return "".join(lines)
