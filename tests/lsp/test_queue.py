"""The order of the work in the background, and how it gives way."""

import asyncio

from audition.lsp.background import Background, Job, Kind


class Queue(Background):
    """Its jobs run until they are told to end, and take a moment to tidy up."""

    def __init__(self):
        super().__init__(asyncio.create_task, lambda: None)
        self.at_work, self.ends = set(), {}

    def put(self, kind, name, key=None, **more):
        async def begin():
            self.at_work.add(name)
            try:
                await self.ends.setdefault(name, asyncio.Event()).wait()
            finally:
                await asyncio.sleep(0)
                self.at_work.remove(name)

        self.add(job := Job(kind, begin, name, **more), key)
        return job

    async def settled(self):
        for _ in range(20):
            await asyncio.sleep(0)
        return self.at_work


async def test_the_map_waits_for_what_the_user_is_reading_and_a_newer_job_replaces_an_older():
    queue = Queue()
    queue.put(Kind.MAP, "map", key="here")
    queue.put(Kind.MAP, "another map", key="there")
    assert await queue.settled() == {"map"}
    queue.put(Kind.SEARCH, "old search")
    queue.put(Kind.SUITE, "suite")
    assert await queue.settled() == {"old search", "suite"}
    queue.put(Kind.SEARCH, "search")
    assert await queue.settled() == {"search", "suite"}

    for name, then in (("search", {"suite"}), ("suite", {"map"}), ("map", {"another map"}), ("another map", set())):
        queue.ends[name].set()
        assert await queue.settled() == then and not any(queue.find(kind, name) for kind in Kind)


async def test_all_but_a_spared_job_stop_for_the_user_and_start_again_afterwards():
    queue, first, second = Queue(), asyncio.Future(), asyncio.Future()
    queue.put(Kind.SEARCH, "search")
    suite = queue.put(Kind.SUITE, "suite")
    await queue.settled()
    queue.give_way_to(first, sparing=suite)
    queue.give_way_to(second)
    await queue.until_stopped()
    assert queue.at_work == {"suite"}
    first.set_result(None)
    assert await queue.settled() == set()
    second.cancel()
    assert await queue.settled() == {"search", "suite"}
    queue.close()
    assert await queue.settled() == set()


async def test_a_job_that_is_not_wanted_holds_up_no_other_and_one_that_fails_is_not_repeated():
    queue, wanted, failures = Queue(), [], []

    async def fails():
        failures.append(asyncio.current_task())
        raise OSError

    queue.put(Kind.SEARCH, "search", is_wanted=lambda: bool(wanted))
    queue.add(Job(Kind.SUITE, fails))
    queue.put(Kind.MAP, "map")
    assert await queue.settled() == {"map"}
    wanted.append(True)
    queue.update()
    assert await queue.settled() == {"search"}
    assert [type(task.exception()) for task in failures] == [OSError]
    queue.close()
    await queue.settled()
