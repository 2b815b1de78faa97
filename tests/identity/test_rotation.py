"""What a rotation hands over or ends, and what a loss of authority ends with no new traffic."""
# ruff: noqa: F811

from dataclasses import replace

import pytest

from tests.outbound.test_tools import add_tool, outcome, receiver, run, server  # noqa: F401
from tests.outbound.test_webhooks import DAY, announced, state, subscribe
from tests.support.agents import fresh_id, refused
from tests.support.cli import msg  # noqa: F401
from tests.support.newcomers import signed, unproven
from tests.support.receivers import HANG, new_receiver, settle  # noqa: F401


async def rotated(agent, **arguments):
    new = await agent.call("identity.token_rotate", **arguments)
    return replace(agent, token=new["token"], credential_id=new["credential_id"]), new["ended"]


async def postponed_job(agent, receiver):
    await add_tool(agent, receiver)
    receiver.script = [429]
    id = await run(agent)
    await settle(agent.server)
    receiver.seen.clear()
    return id


async def test_a_routine_rotation_keeps_everything(server, alice, bob, receiver):
    await subscribe(bob, receiver)
    job = await postponed_job(bob, receiver)
    before = await bob.send(alice)
    link = await bob.call("share.create", id=before["id"])
    transfer = await bob.call("transfer.open", direction="upload", name="a", size=1)

    new, ended = await rotated(bob, keep_derived=True)

    assert not any(ended.values())
    sent = await alice.send(bob)
    await settle(server)
    assert (await state(new), announced(receiver)) == ("active", [sent["id"]])
    assert (await outcome(new, job))["state"] == "succeeded"
    await unproven(server, "share.read", token=link["token"])
    await new.call("transfer.status", transfer_id=transfer["transfer_id"])
    await new.call("identity.revoke", credential_id=new.credential_id)
    owner = await bob.space.agent("owner", "owner")
    assert [each["state"] for each in (await owner.call("space.webhooks"))["items"]] == ["stopped"]


async def test_a_rotation_counts_what_it_ends(server, alice, bob, receiver):
    await subscribe(bob, receiver)
    job = await postponed_job(bob, receiver)
    await bob.call("share.create", id=(await bob.send(alice))["id"])
    child = await bob.call("identity.token_create")
    await replace(bob, token=child["token"]).call("webhook.subscribe", url=receiver.url)

    new, ended = await rotated(bob)

    assert ended == {"tokens": 1, "invitations": 0, "links": 1, "webhooks": 2, "jobs": 1}
    hooks = (await new.call("webhook.list"))["items"]
    assert [each["stop_reason"] for each in hooks] == ["unauthorized"] * 2
    await settle(server)
    assert (await new.call("job.get", id=job))["state"] == "failed"


async def test_work_under_way_survives_a_routine_rotation(server, alice, bob, receiver):
    await subscribe(bob, receiver)
    receiver.script = [HANG]
    sent = [(await alice.send(bob))["id"] for _ in range(2)]
    await receiver.next()
    await add_tool(bob, receiver)
    gate = server.pause_at("after_job_read")
    job = await run(bob)
    await gate.reached.wait()
    new, _ = await rotated(bob, keep_derived=True)
    gate.open()
    receiver.released.set()
    assert (await outcome(new, job))["state"] == "succeeded"
    assert [each.json["subject"] for each in receiver.seen if "subject" in each.json] == sent
    assert await state(new) == "active"


async def test_recovery_keeps_only_what_was_handed_over(server, bob, receiver):
    kept, renewed = [await subscribe(bob, receiver) for _ in range(2)]
    secret = fresh_id()
    lost, _ = await rotated(bob, keep_derived=True, recovery_secret=secret)
    await lost.call("webhook.renew", id=renewed)
    made = (await lost.call("webhook.subscribe", url=receiver.url))["id"]
    found = await unproven(server, "identity.token_recover", recovery_secret=secret)
    hooks = (await replace(bob, token=found["token"]).call("webhook.list"))["items"]
    assert {each["id"]: each["state"] for each in hooks} == {
        kept: "active",
        renewed: "stopped",
        made: "stopped",
    }


@pytest.mark.parametrize("how", ["revoke", "disable", "retire"])
async def test_a_webhook_stops_with_its_authority(server, space, bob, receiver, how):
    owner, holder = await space.agent("owner", "owner"), await bob.with_token()
    await bob.call("consumer.create", name="hook")
    other = await subscribe(bob, receiver)
    active = await subscribe(holder, receiver, consumer="hook")
    pending = (await holder.call("webhook.subscribe", url=receiver.url, consumer="hook"))["id"]
    await settle(server)
    match how:
        case "revoke":
            await space.root("root.revoke", credential_id=holder.credential_id)
        case "disable":
            await bob.call("consumer.disable", name="hook")
        case "retire":
            await signed(owner, "member.retire", {"subject": "bob"})

    async def states():
        hooks = (await owner.call("space.webhooks"))["items"]
        return {each["webhook"]: each["state"] for each in hooks}

    rest = "stopped" if how == "retire" else "active"
    assert await states() == {active: "stopped", pending: "stopped", other: rest}
    if how != "retire":
        with refused("webhook_stopped"):
            await bob.call("webhook.renew", id=active)
    await settle(server)
    await settle(server, 7 * DAY)
    assert not {active, pending} & set(await states())


async def test_the_command_keeps_or_says_what_it_ended(server, alice, bob, receiver, msg):
    msg.add_profile(bob)
    made = await msg.json("webhook", "subscribe", receiver.url)
    receiver.secret = made["secret"]
    await settle(server)
    await settle(server, 2)
    await msg.json("invite", "--device")
    assert (await msg("credential", "rotate", "--keep-derived")).ok().err == ""
    sent = await alice.send(bob)
    assert (await receiver.next()).json["subject"] == sent["id"]
    assert "1 invitation, 1 webhook" in (await msg("credential", "rotate")).ok().err
    assert "stopped (unauthorized)" in (await msg("webhook", "list")).out
