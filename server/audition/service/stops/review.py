"""Review the work of an agent's turn."""

from pathlib import Path

from audition import settings
from audition.model.review import ReviewRequest
from audition.model.run import Request, Run
from audition.python.locate import module_if_python
from audition.service.checkout import Checkout
from audition.service.reviews.review import ReviewSpec, review
from audition.service.workspace import reading_newer_syntax


async def review_since(checkout: Checkout, base: str, intent: str) -> Run:
    spec = ReviewSpec(checkout, ReviewRequest(since=base), Request(intent=intent or None), settings.load)
    return await review(spec, lambda _: None)


async def can_run(root: Path, path: str, content: bytes) -> bool:
    """Not with conflict markers, or with what the project's own Python calls a syntax error."""
    if not path.endswith(".py"):
        return b"\n>>>>>>> " not in content
    chosen, _ = settings.load(None)
    with reading_newer_syntax(root, path, chosen):
        return module_if_python(path, content) is not None
