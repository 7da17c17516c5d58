"""Review the work of an agent's turn."""

from audition import settings
from audition.model.review import ReviewRequest
from audition.model.run import Request, Run
from audition.service.checkout import Checkout
from audition.service.reviews.review import ReviewSpec, review


async def review_since(checkout: Checkout, base: str) -> Run:
    spec = ReviewSpec(checkout, ReviewRequest(since=base), Request(), settings.load)
    return await review(spec, lambda _: None)
