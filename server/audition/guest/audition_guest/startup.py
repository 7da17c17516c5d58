"""Set up any Python process that runs under the tests."""

from __future__ import annotations

from . import channel, django_databases, marks, reach, reads, redirect, services, tracing


def prepare() -> None:
    place = channel.place()
    channel.append("starts", "")
    changed = {f"{place['scratch']}/{path}" for path in place["changed"] if path.endswith(".py")}
    redirect.install(place["checkout"], place["scratch"], place["installed_copy"])
    if place["mark"]:
        marks.install(changed)
    if place["watch"]:
        reads.install(changed)
        services.install(place["scratch"])
    reach.enforce(place["scratch"])
    django_databases.install(place["scratch"])
    if place["trace"]:
        tracing.install(place["scratch"])
