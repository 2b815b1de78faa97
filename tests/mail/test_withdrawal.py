# ruff: noqa: F811

from tests.support.agents import fresh_id, refused, unwrap
from tests.support.cli import msg  # noqa: F401
from tests.support.files import upload
from tests.support.memory import all_pages
from tests.support.trash import settle_trash


async def test_delivered_mail_is_taken_back_and_its_sender_told_who_had_it(
    server, space, alice, bob, carol
):
    dave, file = await space.agent("dave"), await upload(alice, b"A zeppelin.", "a.txt")
    sent = await alice.call(
        "message.send",
        to=["bob", "carol", "dave"],
        **dict.fromkeys(("title", "body"), "zeppelin"),
        metadata={"a": "zeppelin"},
        options=["zeppelin", "no"],
        attachments=[file["id"]],
    )
    await bob.ack(await bob.inbox(), "received")
    claiming = {"request_id": fresh_id()}
    [claim] = unwrap(await carol.request("inbox.claim", **claiming))["items"]
    [read] = await dave.inbox()
    assert len((await dave.call("search.query", terms="zeppelin"))["items"]) == 2

    for _ in range(2):
        gone = await alice.call("message.withdraw", id=sent["id"])
        assert [each["handle"] for each in gone["received_by"]] == ["bob", "carol"]
    await dave.call("consumer.create", name="late")
    for consumer in ("default", "late"):
        assert (await dave.call("inbox.pending", consumer=consumer))["count"] == 0
    [stub] = await dave.inbox()
    assert (stub["message"]["state"], stub["message"]["title"]) == ("withdrawn", "(withdrawn)")
    [again] = unwrap(await carol.request("inbox.claim", **claiming))["items"]
    assert again["item"]["message"]["state"] == "withdrawn"
    assert "zeppelin" not in str([stub, again])
    assert (await dave.call("search.query", terms="zeppelin"))["items"] == []
    for id in (file["id"], read["message"]["attachments"][0]["id"]):
        with refused("not_found"):
            await dave.call("file.read", id=id)
    with refused("not_parked"):
        await dave.call("inbox.unpark", item_id=read["item_id"])
    await dave.ack([read])
    await carol.ack([claim["item"]])
    await settle_trash(server)
    assert (await alice.call("file.read", id=file["id"]))["text"] == "A zeppelin."


async def test_an_answer_and_a_task_stand(alice, bob):
    question = await alice.send(bob, options=["Yes", "No"])
    answer = await bob.send(alice, reply_to=question["id"], choice="Yes")
    task = await bob.call("task.create", title="Work", to=["alice"])
    for id in (answer["id"], task["id"]):
        with refused("already_delivered"):
            await bob.call("message.withdraw", id=id)


async def test_a_sender_lists_its_scheduled_mail_and_sees_that_it_is_paused(msg, space, alice, bob):
    hours = {body: await alice.send(bob, body, deliver_at=f"{body}h") for body in "3142"}
    await alice.send(bob, "now", expires_at="1h")
    await bob.send(alice, "other", deliver_at="1h")
    await alice.call("message.withdraw", id=hours["4"]["id"])
    listed = await all_pages(alice, "message.scheduled", None, limit=2)
    assert [each["body"] for each in listed] == ["1", "2", "3"]
    msg.add_profile(alice)
    assert (await msg("send", "--scheduled")).ok().out.count("scheduled for") == 3
    await (await space.agent("owner", "owner")).call("member.pause", subject="alice")
    assert "paused" in (await msg("whoami")).ok().out
