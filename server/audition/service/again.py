"""Continue any run: the same candidates are checked again, as its child. The earlier run stays as it was."""

from audition.model.run import Run
from audition.sampling.sampler import Sampler
from audition.service.checking.lineage import Lineage
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout
from audition.service.reviews.review import ReviewSpec, review
from audition.service.runs.child import spec_for_child
from audition.service.runs.replies import check_replies
from audition.settings import SettingsFor


async def check_again(
    checkout: Checkout,
    run: Run,
    settings_for: SettingsFor,
    publish: Publish,
    sampler: Sampler | None = None,
    lineage: Lineage | None = None,
) -> Run:
    """A review's sources are read anew, and so are a run's replies. `sampler` may suggest inputs for the search."""
    lineage = lineage or Lineage(run)
    if run.baseline:
        return await review(ReviewSpec(checkout, run.baseline.request, run.request, settings_for), publish, lineage)
    settings, warnings = settings_for(checkout.settings_file(run.path))
    return await check_replies(spec_for_child(checkout, run, settings, sampler, warnings), publish, lineage)
