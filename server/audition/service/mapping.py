"""Go on with a map of the tests that a run had no time to finish."""

from collections.abc import Callable

from audition.errors import Refusal
from audition.guest.audition_guest.messages import Job, Probe
from audition.platform.sandbox import Sandbox
from audition.service.checkout import Checkout
from audition.service.workspace import open_workspace
from audition.settings import Settings
from audition.testing.mapping.narrowing import Narrowed
from audition.testing.running.version import Version
from audition.testing.selecting.refusals import require_a_start

_ROUND_SECONDS = 30  # the map is saved after each round, so an interruption loses no more than this


async def map_further(checkout: Checkout, path: str, settings: Settings, report: Callable[[int, int], None]) -> None:
    """On one core, until a round maps no further test. After each, `report` is told how many of how many are mapped.

    `path` decides the interpreter, and the folder where the tests run.
    """
    async with open_workspace(checkout, path, settings) as workspace:
        if workspace.project.sandbox is Sandbox.NONE:
            raise Refusal("There is no sandbox, so tests run only when you ask.")
        revision = await workspace.revision([])
        narrowed = await Narrowed.to(workspace.maps, revision)
        if not narrowed.map.tests:  # and a new one would not know yet whether the tests use a service
            raise Refusal("There is no map for the files as they are now. The next run starts one.")
        left = len(narrowed.map.unmapped)
        while left:
            if settings.network or narrowed.map.uses_service:
                raise Refusal("The tests may share a service with you, so they run only when you ask.")
            probe = Probe((), _ROUND_SECONDS, _ROUND_SECONDS)
            surveyed = await narrowed.survey(workspace.cold_runner(), Version(revision), Job(), probe, 1)
            require_a_start(surveyed, workspace.project.command_line)
            await narrowed.save()
            before, left, total = left, len(narrowed.map.unmapped), len(narrowed.map.tests)
            report(total - left, total)
            if left >= before:  # a test that fails is never mapped
                break
            narrowed = await Narrowed.to(workspace.maps, revision)
