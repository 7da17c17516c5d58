"""After a run that could try only part of a large suite, map the rest while the editor is idle."""

from pathlib import Path

from audition.errors import Refusal
from audition.lsp.advice import explain
from audition.lsp.call import Call
from audition.service.mapping import map_further


def when_idle(call: Call, root: Path) -> None:
    client = call.session.client

    def report(mapped: int, total: int) -> None:
        client.log(f"Mapped {mapped:,} of {total:,} tests in {root}")

    async def job() -> None:
        try:
            checkout, settings = await call.checkout_and_settings()
            await map_further(checkout, checkout.relative(call.document.path), settings, report)
        except (Refusal, OSError) as error:  # nobody is waiting for this, and the next run goes on with the map
            client.log(f"Stopped mapping the tests in {root}: {explain(error)}")

    call.session.background.idle.add(root, job)
