"""What a file's path says about it."""

import re


def is_test_file(path: str) -> bool:
    """By the usual names, and counting fixtures and data that lie in a folder of tests."""
    return bool(re.search(r"(^|/)(tests?/|testing/|test_[^/]*\.py$|[^/]*_tests?\.py$|tests\.py$|conftest\.py$)", path))
