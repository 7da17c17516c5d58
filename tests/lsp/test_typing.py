"""A file keeps its functions while it is typed in, and only the edited part is parsed again."""

import ast
from pathlib import Path

import pytest

from audition.lsp.documents import Document

LARGE_CLASS = "class Large:\n" + "".join(f"    def m{n}(self):\n        return {n}.5\n\n" for n in range(50))


def opened(text):
    document = Document("file:///a.py", Path("/a.py"), text, 0)
    assert document.functions
    return document


@pytest.mark.parametrize("typed", ["return 25.75", "return (25", 'return """25""" +'])
def test_a_keystroke_in_a_large_class_parses_only_its_own_function(monkeypatch, typed):
    document, parsed, real = opened(LARGE_CLASS), [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda text, *more, **named: parsed.append(text) or real(text, *more, **named))
    assert document.changed_to(LARGE_CLASS.replace("return 25.5", typed), 1).functions["Large.m49"].start == 148
    monkeypatch.undo()
    assert parsed[0].count("return") == 1
    assert not any("return 24.5" in text for text in parsed)  # after an error, the rest is read up to that error


@pytest.mark.parametrize(
    ("typed", "changed"),
    [("        more(\n", {"Large.m25"}), ("    @mark(\n", {"Large.m26"}), ("    def half(\n", set())],
)
def test_a_half_typed_line_changes_the_function_that_it_continues_or_decorates(typed, changed):
    document = opened(LARGE_CLASS)
    broken = document.changed_to(LARGE_CLASS.replace("    def m26", f"{typed}    def m26"), 1)
    assert document.functions.keys() - broken.functions.keys() == changed
