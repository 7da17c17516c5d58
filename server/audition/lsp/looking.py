"""While the user reads a run's results, go on looking for inputs on which its candidates differ."""

from audition.errors import Refusal
from audition.lsp import confirming
from audition.lsp.advice import explain
from audition.lsp.call import Call
from audition.model.run import Run
from audition.service.comparing.further import could_find_more, look_further


def in_background(call: Call, run: Run) -> None:
    session, state = call.session, call.state

    def publish(updated: Run) -> None:
        if (shown := state.run) and shown.id == run.id and not state.is_busy:
            state.run = updated
            session.announce()
            if updated.recommended != shown.recommended:
                confirming.in_background(call, updated)

    async def job() -> None:
        try:
            checkout, usual = await call.checkout_and_settings()
            settings, _ = await session.settings(checkout, call.document, while_reading=True)
            if settings.compare_seconds:
                await look_further(checkout, run, settings, await session.sampler(usual, state), publish)
        except (Refusal, OSError) as error:  # the results that are shown still hold
            session.client.log(f"Stopped looking for differences: {explain(error)}")
        finally:
            state.looking_at = None if state.looking_at == run.id else state.looking_at
            session.announce()

    if could_find_more(run):
        state.looking_at = run.id
        session.background.look_with(run.id, session.start(job()))
