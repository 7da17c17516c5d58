"""What a file's path says about it."""

import re


def is_test_file(path: str) -> bool:
    """Judged by the usual names. Any file in a folder of tests counts, so fixtures and data do too."""
    return bool(re.search(r"(^|/)(tests?/|testing/|test_[^/]*\.py$|[^/]*_tests?\.py$|tests\.py$|conftest\.py$)", path))
