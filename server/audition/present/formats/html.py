"""A page as HTML, for an editor's panel, which brings the style and makes the buttons work."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from audition.present.escape import plain
from audition.present.page import Page, Place, Step

if TYPE_CHECKING:
    from jinja2 import Template


def html(page: Page) -> tuple[str, list[Step | Place]]:
    """Each button's `data-action` is its place in the list."""
    actions: list[Step | Place] = []

    def number_of(action: Step | Place) -> int:
        actions.append(action)
        return len(actions) - 1

    return _template().render(page=page, number_of=number_of, tokens=_tokens), actions


@functools.cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # slow to import, and only a panel needs it

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    return environment.get_template("page.html.jinja")


def _tokens(code: str) -> Iterator[tuple[str, str]]:
    """Each piece of Python code with its kind, such as `String` or `Keyword`."""
    from pygments.lexers.python import PythonLexer

    for _, kind, text in PythonLexer().get_tokens_unprocessed(code):
        yield " ".join(kind), text
