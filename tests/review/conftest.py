import pytest

from review.bags import FILES


@pytest.fixture
def bag(make):
    """A project with `bag.py`. `files` add to its own or replace them."""

    def bag(files=None, search=False):
        project = make(FILES | (files or {}))
        project.env["AUDITION_COMPARE_SECONDS"] = "3" if search else "0"
        return project

    return bag
