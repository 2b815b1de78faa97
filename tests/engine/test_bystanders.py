"""What one member does causes no work for the requests of others."""

import asyncio
from unittest import mock

import pytest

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


@pytest.mark.parametrize("operation", ["inbox.claim", "inbox.read"])
@pytest.mark.parametrize("narrowing", [{"kind": "task"}, {"sender": "carol"}, {"consumer": "few"}])
async def test_mail_that_a_worker_does_not_wait_for_leaves_it_asleep(
    server, space, alice, bob, operation, narrowing
):
    carol, signals = await space.agent("carol"), server.executor.services.signals
    await bob.call("consumer.create", name="few", filter={"kinds": ["task"]})
    asleep = asyncio.create_task(server.passing("before_wait"))
    waiting = asyncio.create_task(bob.call(operation, wait=40, **narrowing))
    await asleep
    [watch] = next(by[bob.subject] for by in signals._watches.values() if bob.subject in by)
    with mock.patch.object(watch, "set") as wake:
        await alice.send(bob, "Still busy.", kind="status")
        await signals.finish()
    wake.assert_not_called()
    await carol.send(bob, "Your turn.", kind="task")
    assert "Your turn." in str(await waiting)
