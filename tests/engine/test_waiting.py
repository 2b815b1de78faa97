"""Readers that wait in several spaces, which one sifter and one poll serve."""

import asyncio

from tests.support.agents import Space


async def test_a_space_that_cannot_be_read_keeps_no_other_asleep(new_server, monkeypatch):
    here, there = await new_server(notify=False), await new_server(notify=False)
    pairs, waits = [], []
    for _ in range(3):
        space = await Space.add(there)
        alice, bob = await space.agent("alice"), await space.agent("bob")
        pairs.append((alice, bob))
        gate = here.pause_at("before_wait")
        gate.open()
        waits.append(asyncio.create_task(bob.on(here).inbox(kind="job", wait=40)))
        await gate.reached.wait()
    database = here.executor.services.database
    name = pairs[1][0].space.name
    [(sound,)] = await database.fetch("select id from spaces where name = $1", name)
    in_space = database.in_space

    def only_in_the_sound_one(space):
        if space != sound:
            raise ConnectionResetError
        return in_space(space)

    monkeypatch.setattr(database, "in_space", only_in_the_sound_one)
    for alice, bob in (pairs[0], pairs[2], pairs[1]):
        await alice.send(bob, kind="job")
    async with asyncio.timeout(20):
        assert len(await waits[1]) == 1
        monkeypatch.undo()
        assert [len(items) for items in await asyncio.gather(*waits)] == [1, 1, 1]
