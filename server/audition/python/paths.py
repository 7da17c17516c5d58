"""What a file's path says about it."""

import re

PYTEST_SETTINGS = frozenset({"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg"})
_PROSE = re.compile(
    r"\.(md|rst|adoc|png|jpe?g|gif|svg|ico)$|^docs?/|(^|/)\.git(ignore|attributes)$"
    r"|(^|/)(README|CHANGE\w*|NEWS|HISTORY|AUTHORS|CONTRIBUT\w*|COPYING|LICEN[CS]E|NOTICE)(\.txt)?$"
)


def is_test_file(path: str) -> bool:
    """Judged by the usual names. Any file in a folder of tests counts, so fixtures and data do too."""
    return bool(re.search(r"(^|/)(tests?/|testing/|test_[^/]*\.py$|[^/]*_tests?\.py$|tests\.py$|conftest\.py$)", path))


def is_prose(path: str) -> bool:
    """Whether it is meant for people to read or look at, judged by the usual names."""
    return bool(_PROSE.search(path)) and not path.endswith(".py")
