"""Past each of a review's limits comes a refusal that says what to do, before any test has run."""

import pytest

from review.bags import BAG


@pytest.mark.parametrize(
    ("files", "sources", "words"),
    [
        ({}, ["main"] * 16, "16 changes, and a review takes at most 15. Review them in groups"),
        ({f"made/{n}": "" for n in range(2_001)}, [], "2,001 files, and a review takes at most 2,000. Check the base"),
        (
            {"bag.py": BAG + "".join(f"def f{n}(): 1\n" for n in range(2_001))},
            [],
            "2,001 functions, and a review takes at most 2,000. Check the base",
        ),
    ],
    ids=["sources", "files", "functions"],
)
def test_too_much_to_review(bag, files, sources, words):
    project = bag()
    project.env["AUDITION_PYTHON"] = "no-such-python"  # starting a test would give another refusal
    project.write(files)
    assert words in project.audition("review", *sources).refusal
