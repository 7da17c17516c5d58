"""Set up any Python process that runs under the tests."""

from __future__ import annotations

from . import channel, django_databases, marks, reach, reads, redirect, services, switch, tracing


def prepare() -> None:
    place = channel.take_place()
    channel.append("starts", "")
    redirect.install(place["checkout"], place["scratch"], place["installed_copy"])
    if place["watch"]:
        marks.install()
        switch.install()
        reads.install(place["scratch"])
        services.install(place["scratch"])
    reach.enforce(place["scratch"])
    django_databases.install(place["scratch"])
    if place["trace"]:
        tracing.install(place["scratch"])
