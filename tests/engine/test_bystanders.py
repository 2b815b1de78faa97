"""What one member does causes no work for the requests of others."""

import asyncio
from unittest import mock

from restante.resolvers.engine.signals import Watch
from tests.support.agents import Space
from tests.support.batches import statements


async def token_maker(server, agent):
    """One token in 256 does begin a new epoch, so this starts at the beginning of one."""
    await server.executor.services.database.fetch(
        "update spaces set authority = (authority | 255) + 1 where name = $1", agent.space.name
    )
    return lambda: agent.call("identity.token_create")


async def test_a_new_token_leaves_the_authority_cache_alone(server, alice, bob):
    create = await token_maker(server, bob)
    await alice.send(bob)
    with statements() as before:
        await alice.send(bob)
    await create()
    await bob.inbox()
    with statements() as after:
        await alice.send(bob)
    assert after == before


async def test_a_new_token_wakes_nobody(new_server):
    server = await new_server()
    space = await Space.add(server)
    alice, bob = await space.agent("alice"), await space.agent("bob")
    create = await token_maker(server, alice)
    signals = server.executor.services.signals
    asleep = asyncio.create_task(server.passing("before_wait"))
    waiting = asyncio.create_task(bob.inbox(wait=40))
    await asleep
    with mock.patch.object(Watch, "set") as wake:
        await create()
        await signals._poll()
    wake.assert_not_called()
    await alice.send(bob)
    assert len(await waiting) == 1
