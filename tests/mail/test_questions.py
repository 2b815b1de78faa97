"""Messages with options: who may answer, what the answer says, waiting for it, and expiry."""

import asyncio

import pytest

from restante.resolvers.engine.timer import run_due
from tests.support.agents import Space, fresh_id, refused, unwrap
from tests.support.cli import msg as msg
from tests.support.newcomers import holding, signed


async def ask(asker, *to, **arguments):
    arguments = {"body": "Deploy?", "options": ["Yes", "Not now"]} | arguments
    return (await asker.call("message.send", to=[each.handle for each in to], **arguments))["id"]


async def answer_to(agent, id, **arguments):
    return (await agent.call("message.get", id=id, **arguments))["answer"]


async def test_the_first_choice_is_the_answer(alice, bob, carol):
    id = await ask(alice, bob, carol)
    [item] = await bob.inbox()
    assert (item["message"]["options"], item["message"]["answer"]) == (["Yes", "Not now"], None)
    await bob.send(alice, "Why?", reply_to=id)
    reply = await carol.send(bob, "Later", reply_to=id, choice=" not  NOW")
    with refused("already_answered", "choice"):
        await bob.send(alice, reply_to=id, choice="Yes")
    made = (await alice.inbox())[-1]["message"]  # although carol did not name the asker
    assert (made["id"], made["choice"]) == (reply["id"], "Not now")
    assert await answer_to(alice, id) == {
        "choice": "Not now",
        "by": {"id": carol.subject, "handle": "carol"},
        "at": made["created_at"],
        "by_person": False,
        "reply_id": reply["id"],
    }


async def test_of_racing_choices_one_wins_and_its_retry_replays(space, alice):
    voters = [await space.agent(f"v{number}") for number in range(6)]
    id = await ask(alice, *voters)
    request = {"to": ["alice"], "body": "", "reply_to": id, "choice": "Yes"}
    request_id = fresh_id()
    results = await asyncio.gather(
        *(voter.request("message.send", request, request_id=request_id) for voter in voters)
    )
    [winner] = [
        voter for voter, result in zip(voters, results, strict=True) if "error" not in result
    ]
    assert (await answer_to(alice, id))["by"]["handle"] == winner.handle
    assert (await winner.request("message.send", request, request_id=request_id))["replayed"]
    assert len(await alice.inbox()) == 1


async def test_only_a_recipient_answers_and_only_with_an_option(alice, bob, carol):
    id = await ask(alice, alice, bob)
    plain = (await alice.send(bob))["id"]
    for agent, code, arguments in [
        (alice, "permission_denied", {"reply_to": id, "choice": "Yes"}),
        (carol, "not_found", {"reply_to": id, "choice": "Yes"}),
        (bob, "invalid_argument", {"reply_to": id, "choice": "Maybe"}),
        (bob, "invalid_argument", {"reply_to": plain, "choice": "Yes"}),
        (bob, "invalid_argument", {"choice": "Yes"}),
        (bob, "invalid_argument", {"reply_to": id, "choice": "Yes", "deliver_at": "1h"}),
    ]:
        with refused(code):
            await agent.send(alice, **arguments)
    await bob.send(alice, reply_to=id, metadata={"answer": {"choice": "Yes"}})
    assert await answer_to(alice, id) is None


@pytest.mark.parametrize("options", [["a", "A "], [" "], [""], list("abcdefghijklmnopqrstu")])
async def test_options_must_tell_apart(alice, bob, options):
    with refused("invalid_argument"):
        await ask(alice, bob, options=options)


async def test_only_a_person_with_a_credential_of_its_own_answers_in_person(space, alice, bob):
    owner = await space.agent("boss", "owner")

    async def in_person(choose):
        id = await ask(alice, bob)
        await choose({"to": ["alice"], "body": "", "reply_to": id, "choice": "Yes"})
        return (await answer_to(alice, id))["by_person"]

    assert not await in_person(lambda reply: signed(bob, "message.send", reply))
    with refused("credential_ceiling"):
        await owner.call("member.set", subject="bob", person=True)
    await signed(owner, "member.set", {"subject": "bob", "person": True})
    assert await in_person(lambda reply: signed(bob, "message.send", reply))
    lent = holding(bob, await signed(bob, "identity.token_create"))
    assert not await in_person(lambda reply: lent.call("message.send", **reply))


async def test_the_asker_waits_for_the_answer_and_not_for_other_replies(server, alice, bob):
    id = await ask(alice, bob)
    assert await answer_to(alice, id, wait=0.05) is None
    gate = server.pause_at("before_wait")
    waiting = asyncio.create_task(answer_to(alice, id, wait=40))
    await gate.reached.wait()
    gate.open()
    again = asyncio.create_task(server.passing("before_wait"))
    await bob.send(alice, "Let me look", reply_to=id)
    await again
    await bob.send(alice, reply_to=id, choice="Yes")
    assert (await asyncio.wait_for(waiting, 20))["choice"] == "Yes"


async def test_a_wait_ends_when_the_question_expires(alice, bob):
    id = await ask(alice, bob, expires_at="1s")
    assert await asyncio.wait_for(answer_to(alice, id, wait=50), 20) is None


async def test_an_expired_question_takes_no_choice_and_is_no_longer_pending(new_server):
    server = await new_server()
    space = await Space.add(server)
    alice, bob = await space.agent("alice"), await space.agent("bob")
    id, answered = [await ask(alice, bob, expires_at="1h") for _ in range(2)]
    await bob.send(alice, reply_to=answered, choice="Yes", done=True)
    await alice.send(bob, "stays")
    server.clock.advance(3600)
    with refused("question_expired", "choice"):
        await bob.send(alice, reply_to=id, choice="Yes")
    while await run_due(server.executor):
        pass
    await bob.call("consumer.create", name="late")
    for consumer in ("default", "late"):
        pending = await bob.inbox(pending=True, consumer=consumer)
        assert [item["message"]["body"] for item in pending] == ["stays"]
    with refused("not_parked"):
        await bob.call("inbox.unpark", item_id=id)
    [notice] = await alice.inbox(kind="question.expired")
    assert id in notice["message"]["title"]


async def test_graphql_types_the_answer_and_links_its_reply(server, alice, bob):
    id = await ask(alice, bob)
    await bob.send(alice, "Go ahead", reply_to=id, choice="Yes")
    query = """query ($id: ID!) { messageGet(id: $id) {
        state options answer { choice byPerson by { handle } reply { body choice } } } }"""
    body = {"query": query, "variables": {"id": id}}
    async with server.http.post("/_read/graphql", json=body, headers=alice.headers) as response:
        found = (await response.json())["data"]["messageGet"]
    reply = {"body": "Go ahead", "choice": "Yes"}
    answer = {"choice": "Yes", "byPerson": False, "by": {"handle": "bob"}, "reply": reply}
    assert found == {"state": "DELIVERED", "options": ["Yes", "Not now"], "answer": answer}


async def test_a_purge_takes_the_options_wherever_they_were_repeated(server, space, alice, bob):
    secret = fresh_id()
    id = await ask(alice, bob, options=[secret, "no"])
    claim = {"request_id": fresh_id()}
    await bob.request("inbox.claim", **claim)
    await bob.send(alice, reply_to=id, choice=secret)
    await alice.request("inbox.claim", **claim)
    await space.root("root.purge", id=id)
    for agent in (alice, bob):
        seen = [await agent.inbox(), unwrap(await agent.request("inbox.claim", **claim))]
        assert secret not in str(seen)
    for table in ("message_terms", "requests"):
        rows = await server.executor.services.database.fetch(f"select * from {table}")
        assert secret not in str([tuple(row) for row in rows])


async def test_the_commands(msg, alice, bob):
    for agent in (alice, bob):
        msg.add_profile(agent)
    words = ["bob", "Deploy?", "--option", "Yes", "--option", "No, wait", "--expires-at", "1h"]
    id = (await msg.json("--as", "alice", "send", *words))["id"]
    assert "option: No, wait" in (await msg("--as", "bob", "inbox")).ok().out
    assert (await msg("--as", "alice", "read", id, "--wait", "0")).code == 124
    (await msg("--as", "bob", "send", "--reply-to", id, "--choice", "yes")).ok()
    shown = (await msg("--as", "alice", "read", id, "--wait", "5m")).ok().out
    assert "answered by @bob (not in person)" in shown
    assert "answer: Yes" in shown


async def test_the_inbox_lists_the_questions_that_still_need_an_answer(alice, bob, carol):
    first, answered, processed, withdrawn = [await ask(alice, bob, carol) for _ in range(4)]
    await alice.send(bob, "No question")
    await ask(bob, bob, alice)
    last = await ask(carol, bob)
    await carol.send(alice, reply_to=answered, choice="Yes")
    await bob.ack(await bob.inbox(item=processed))
    await alice.call("message.withdraw", id=withdrawn)

    page = await bob.call("inbox.read", unanswered=True, limit=1)
    rest = await bob.inbox(unanswered=True, cursor=page["cursor"])
    assert [item["message"]["id"] for item in page["items"] + rest] == [first, last]
    for field in ("through", "checkpoint"):  # either would pass over the other mail
        with refused("invalid_cursor"):
            await bob.call("inbox.ack", **{field: page["cursor"]})
