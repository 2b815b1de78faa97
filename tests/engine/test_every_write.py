"""Every write of the Registry is one request on every transport and in every version (P16)."""

from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from unittest import mock

from restante.resolvers.engine.pipeline import Request
from restante.schema.codec import b64, digest
from restante.schema.core.registry import REGISTRY
from restante.schema.operations.identity.credentials import possession_input
from tests.model.path_get import with_packet
from tests.support import transports
from tests.support.agents import Agent, Space, fresh_id, refused, unwrap
from tests.support.apps import App
from tests.support.files import upload
from tests.support.git import Repo, history_of, pack_of
from tests.support.newcomers import holding, public_key, stranger
from tests.support.posts import topic
from tests.support.receivers import Receiver

WRITES = {operation.name: operation for operation in REGISTRY.catalogue() if operation.writes}


async def path_get(agent, operation, arguments, request_id, **around):
    packet = agent.packet(operation, arguments, request_id=request_id, **around)
    async with agent.server.http.get(with_packet(packet)) as answer:
        envelope = await answer.json()
    return unwrap(envelope), envelope.get("replayed", False)


def ways_to_call(agent, name):
    """Packets name a version. The other transports choose theirs."""
    by_packet = [transports.rest_token_packet, transports.graphql_call, transports.mcp_raw]
    others = [transports.rest_bearer] if agent.token else []
    if agent.token and name != "batch.atomic":  # whose typed form has other arguments
        others.append(transports.graphql_typed)
    if not WRITES[name].carries_secret:
        by_packet += [transports.rest_signed, path_get]
        others += [transports.mcp_agent] if agent.token else []
    versions = [each.version for each in REGISTRY.operations() if each.name == name]
    return others + [partial(way, contract_version=n) for way in by_packet for n in versions]


def agree(one, other):
    """Typed GraphQL gives an object for some ids, and its selection leaves out links."""
    if isinstance(one, dict) and isinstance(other, dict):
        shared = one.keys() & other.keys()
        return one == other or (bool(shared) and all(agree(one[k], other[k]) for k in shared))
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(agree, one, other))
    first, second = (each["id"] if isinstance(each, dict) else each for each in (one, other))
    return first == second


class Tour:
    def __init__(self):
        self.seen = set()

    async def write(self, agent, operation, /, *, around=None, retrying=None, **arguments):
        """Commit by one transport, another each time, and retry by all."""
        request = operation, arguments, fresh_id()
        ways = ways_to_call(agent, operation)
        data, replayed = await ways[len(self.seen) % len(ways)](agent, *request, **around or {})
        assert not replayed, operation
        agent = retrying or agent
        for way in ways_to_call(agent, operation):
            if WRITES[operation].secret_results:  # which are delivered only once
                with refused("token_delivery_unavailable"):
                    await way(agent, *request)
            else:
                again, replayed = await way(agent, *request, **around or {})
                assert replayed, (operation, way)
                assert agree(again, data), (operation, way)
        self.seen.add(operation)
        return data


async def mail(write, alice, bob):
    await write(bob, "consumer.create", name="spare")
    await write(bob, "consumer.disable", name="spare")
    later = await write(alice, "message.send", to=["bob"], body="z", deliver_at="1h")
    await write(alice, "message.withdraw", id=later["id"])
    mistake = (await alice.call("memory.create", name="mistake"))["id"]
    await write(alice, "content.delete", id=mistake)
    await write(alice, "content.undelete", id=mistake)
    await write(
        await alice.space.agent("purser", "owner"), "member.set_quota", subject="bob", bytes=10**9
    )
    await write(alice, "group.set", name="crew", members=["bob"])
    await write(alice, "message.send", to=["bob"], body="x")
    [claim] = (await write(bob, "inbox.claim"))["items"]
    item = claim["item"]
    await write(bob, "inbox.renew", item_id=item["item_id"])
    hard = await alice.send(bob, kind="hard")
    while taken := (await bob.call("inbox.claim", kind="hard"))["items"]:
        await bob.call("inbox.renew", item_id=taken[0]["item"]["item_id"], seconds=0)
    await write(bob, "inbox.unpark", item_id=hard["id"])
    await write(bob, "inbox.ack", items=[{"item_id": item["item_id"], "stage": "processed"}])
    child = {"operation": "message.send", "arguments": {"to": ["bob"], "body": "y"}}
    await write(alice, "batch.atomic", requests=[child | {"request_id": fresh_id()}])
    cursor = (await bob.call("communication.sync", limit=1))["sync_cursor"]
    kept = await write(bob, "communication.sync_checkpoint_open", cursor=cursor)
    page = await bob.call("communication.sync", cursor=kept["sync_cursor"])
    await write(bob, "communication.sync_checkpoint_ack", ack=page["checkpoint_ack"])
    await write(alice, "task.create", title="Work", to=["bob"], body="z")
    [task] = (await write(bob, "task.claim"))["items"]
    await write(bob, "task.update", id=task["claim"], state="done", note="Done.")
    await write(bob, "directory.set_status", status="Busy")
    lease = await write(bob, "lease.acquire", patterns=["a.py"])
    await write(bob, "lease.renew", id=lease["id"])
    await write(bob, "lease.release", id=lease["id"])


async def posts(write, alice):
    parent = (await write(alice, "content.topic_create", name="plans"))["id"]
    post = await write(alice, "content.post_create", parent=parent, body="a")
    id, around = post["id"], {"expected_generations": [[post["id"], post["generation"]]]}
    edit = {"id": id, "expected_revision": post["revision"], "body": "b"}
    post = await write(alice, "content.post_edit", around=around, **edit)
    target = {"id": id, "revision": post["revision"]}
    source = {"id": (await upload(alice, b"c"))["id"]}
    await write(alice, "discussion.reply", target=target, source=source)
    await write(alice, "discussion.ack", target=target, digest=digest(b"b"))
    for verb in ("follow", "unfollow"):
        await write(alice, f"discussion.{verb}", id=parent)
    for verb in ("bookmark", "unbookmark"):
        await write(alice, f"discussion.{verb}", id=id)
    await write(alice, "content.move", id=id, name="moved")
    await write(alice, "content.tags_set", id=id, tags=["draft"])
    await write(alice, "content.visibility_set", id=parent, visibility="private")
    for verb in ("archive", "unarchive"):
        await write(alice, f"content.{verb}", id=id)
    await write(alice, "share.create", id=id)
    saved = await write(alice, "discovery.query_save", query={"parent": parent})
    await write(alice, "discovery.query_delete", id=saved["id"])


async def files_and_memory(write, alice):
    file = await write(alice, "file.upload", name="a.txt", text="a")
    sent = {"transfer_id": (await write(alice, "transfer.open", direction="upload"))["transfer_id"]}
    await write(alice, "transfer.part_put", **sent, offset=0, data=b64(b"a"), digest=digest(b"a"))
    await write(alice, "transfer.seal", **sent, final_size=1, final_digest=digest(b"a"))
    unused = await alice.call("transfer.open", direction="upload")
    await write(alice, "transfer.cancel", transfer_id=unused["transfer_id"])
    notes = {"collection": (await write(alice, "memory.create", name="notes"))["id"]}
    items = [{"path": "a", "file": file["id"]}]
    await write(alice, "memory.publish", **notes, expected_revision=0, mode="delta", items=items)
    await write(alice, "memory.write", **notes, items=[{"path": "b", "append": "b"}])
    await write(alice, "memory.restore", **notes, expected_revision=2, revision=1)
    await write(alice, "grant.set", id=notes["collection"], to="bob", access="read")
    made = await write(alice, "git.create", name="code")
    commit, objects = history_of(b"a.txt")
    await Repo(alice, made["id"], made["path"], made["push_url"]).push_raw(
        pack_of(*objects), commit
    )
    await write(alice, "git.push", id=made["id"], updates=[{"name": "refs/heads/b", "new": commit}])
    await write(alice, "git.configure", id=made["id"], description="Code")


async def jobs(write, alice, receiver):
    space = alice.space
    await space.root("root.outbound_allow", origin=receiver.origin)
    await space.root(
        "root.tool_add", name="echo", url=receiver.url, input_schema={"type": "object"}
    )
    await space.root("root.tool_grant", name="echo", space=space.name, to="alice")
    await write(alice, "tool.run", id="echo", arguments={})
    webhook = await write(alice, "webhook.subscribe", url=receiver.url)
    for verb in ("renew", "rotate", "stop"):
        await write(alice, f"webhook.{verb}", id=webhook["id"])


async def members(write, alice):
    by_key = replace(alice, token="")
    await write(by_key, "member.add", handle="dave", public_key=public_key(stranger(alice.space)))
    await write(alice, "member.set", subject="dave", daily_writes=100)
    for verb in ("pause", "resume"):
        await write(alice, f"member.{verb}", subject="dave")
    await write(by_key, "secrets.set_policy", personal=["card"])
    await write(by_key, "member.set_role", subject="dave", role="owner")
    await write(by_key, "observe.set", reach="mail")
    await write(by_key, "retention.set", mail_seconds=3600)
    erin = await alice.space.agent("erin")
    notes = (await erin.call("memory.create", name="notes"))["id"]
    await erin.call("grant.set", id=notes, to="bob", access="read")
    await write(alice, "member.take_grant", subject="bob", resource=notes)
    await write(by_key, "member.revoke", credential_id=erin.credential_id)
    await write(by_key, "member.retire", subject="erin")


def trading(agent):
    """The agent with a new key, and the arguments that trade its credential for that key."""
    new = replace(stranger(agent.space), subject=agent.subject)
    proof = new.key.sign("possession", possession_input(agent.subject, public_key(new)))
    return {"retrying": new, "public_key": public_key(new), "possession": proof.value}


async def credentials(write, alice):
    space, secret = alice.space, fresh_id()
    nobody = Agent(space, "", None, None, "", "")
    token = await write(alice, "identity.token_create")
    token = await write(alice, "identity.token_rotate", credential_id=token["credential_id"])
    await write(alice, "identity.revoke", credential_id=token["credential_id"])
    await alice.call("identity.token_create", recovery_secret=secret)
    await write(nobody, "identity.token_recover", recovery_secret=secret)
    offer = await write(alice, "session.offer")
    await write(nobody, "session.open", code=offer["code"])
    request = await (await App.registered(alice.server)).request()
    await write(replace(alice, token=""), "oauth.approve", request=request, handle="alice")

    first, second = stranger(space), stranger(space)
    await write(
        first, "identity.register", space=space.name, handle="fay", public_key=public_key(first)
    )
    await write(first, "identity.key_rotate", **trading(first))
    code = (await write(replace(alice, token=""), "invitation.create", handle="gus"))["invitation"]
    await write(second, "invitation.accept", invitation=code, public_key=public_key(second))
    issued = await write(nobody, "identity.temporary", space=space.name)
    guest = holding(replace(nobody, subject=issued["subject"]), issued)
    await write(guest, "identity.upgrade", **trading(guest))


async def test_every_write_replays_on_every_transport(new_server):
    space, tour = await Space.add(await new_server(), registration="open"), Tour()
    alice, bob = await space.agent("alice", "owner"), await space.agent("bob")
    await mail(tour.write, alice, bob)
    for part in (posts, files_and_memory, members, credentials):
        await part(tour.write, alice)
    async with AsyncExitStack() as stack:
        await jobs(tour.write, alice, await Receiver().start(stack))
    assert tour.seen == WRITES.keys()


async def test_requests_stored_under_their_own_version_replay_in_any(alice):
    parent, file = await topic(alice), await upload(alice, b"text")

    def requests(name):
        child = {
            "operation": name,
            "request_id": "child",
            "arguments": {"parent": parent, "body": "b"},
        }
        return {
            "plain": (name, {"parent": parent, "body": "a"}),
            "staged": (name, {"parent": parent, "source": {"id": file["id"]}}),
            "batch": ("batch.atomic", {"requests": [child]}),
        }.items()

    with mock.patch.object(Request, "fingerprint", lambda r: r._fingerprint_as(lambda op: op)):
        for id, request in requests("content.post_create@2"):
            unwrap(await alice.request(*request, request_id=id))
    for name in ("content.post_create", "content.post_create@2"):
        for id, request in requests(name):
            assert (await alice.request(*request, request_id=id)).get("replayed"), (name, id)
        with refused("idempotency_conflict"):
            unwrap(await alice.request(name, {"parent": parent, "body": "z"}, request_id="plain"))
    assert len((await alice.call("content.posts", id=parent))["items"]) == 3
