"""Appending to a user's test file, and finding calls in prose."""

import ast

import pytest

from audition.errors import Refusal
from audition.model.agreement import Check
from audition.python.calls import calls_in, snippets_in
from audition.python.new_tests import with_tests
from audition.python.test_names import name_for

CHECK = Check("assert half('é') == 1", ("from shop import half",))


@pytest.mark.parametrize(
    "before",
    [
        b"from shop import half\r\n\r\ndef test_it():\r\n\tassert half(2) == 1",
        b"\xef\xbb\xbfimport shop  # \xe2\x98\x83  \n\n\n\n\n",
        b"# coding: latin-1\nhalf = '\xe9'\n",
        b"def test_half_of_text_is_1():\n  pass\n# the end",
        b"",
    ],
)
def test_every_byte_stays_and_the_file_gains_one_test(before):
    old, new = {}, {}
    after = with_tests(before, "test_shop.py", "half", [CHECK])
    for content, names in ((before, old), (after, new)):
        names.update(dict.fromkeys(compile(content, "test_shop.py", "exec").co_names))
    assert after.startswith(before) and (b"\r\n" not in before or after.count(b"\n") == after.count(b"\r\n"))
    assert len([name for name in new.keys() - old.keys() if name.startswith("test_")]) == 1
    assert ast.unparse(ast.parse(after)).endswith(CHECK.body)


def test_an_import_never_changes_a_name_for_other_tests():
    after = with_tests(b"from other import half\n", "test_shop.py", "half", [CHECK]).decode()
    assert after.endswith('():\n    from shop import half\n\n    assert half("é") == 1\n')


@pytest.mark.parametrize(("before", "body"), [(b"def broken(:\n", "pass"), (b"", "assert <Box> == 1")])
def test_what_would_not_parse_is_refused(before, body):
    with pytest.raises(Refusal):
        with_tests(before, "test_shop.py", "half", [Check(body)])


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("assert half(-1, exact=True) is None", "test_half_of_minus_1_and_exact_true_is_none"),
        ("with pytest.raises(KeyError):\n    half('')", "test_half_of_empty_text_raises_key_error"),
        ("items = []\nhalf(items)\nassert items == [0]", "test_half_of_empty_list_items_is_0"),
        ("assert 'No access' not in client.get('/').text", "test_half_text_lacks_no_access"),
        (f"assert half({'x' * 99!r}) == {list(range(99))}", "test_half_of_text_is_list"),
        ("half(2)\nassert len(list(rows)) <= 4", "test_half_of_2_number_of_rows_is_at_most_4"),
        ("cart.size = half(cart)", "test_half_does_not_raise"),
    ],
)
def test_a_test_is_named_for_what_it_checks(body, name):
    assert name_for("half", body) == name


def test_the_files_quotes_are_used_and_a_text_keeps_its_value():
    check = Check("""assert half('a', "it's", 'say "b"', f"{x['k']}") == b'c'""")
    double, single = (with_tests(f"x = {q}y{q}\n".encode(), "t.py", "half", [check]).decode() for q in "\"'")
    assert '== b"c"' in double and "== b'c'" in single and ast.dump(ast.parse(double)) == ast.dump(ast.parse(single))


def test_calls_are_found_among_prose():
    text = "1. `half(4)` gives 2 (even)\nassert half(')') == 0\nCart([1]).half(2)\nhalf(4)\nbehalf(3), half(oops"
    assert calls_in(text, "half") == ["half(4)", "half(')')", "Cart([1]).half(2)"]


def test_a_call_that_is_nested_too_deeply_is_passed_over():
    deep = "f(" + "-" * 480 + "1)"
    assert calls_in(f"{deep}\nf(2)", "f") == snippets_in(f"```\n{deep}\n\nf(2)\n```") == ["f(2)"]
