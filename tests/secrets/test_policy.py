"""What a space does with a write that holds a secret."""
# ruff: noqa: F811

import json

import pytest

from restante.resolvers.identity.warnings import warn_owners
from restante.resolvers.scanning import streams
from restante.schema.codec import b64, digest
from tests.support import files
from tests.support.agents import Space, fresh_id, refused, unwrap
from tests.support.cli import msg  # noqa: F401
from tests.support.keys import github_key
from tests.support.memory import machine, texts  # noqa: F401

KEY = github_key()
HIDDEN = "[redacted github-pat]"


@pytest.fixture
async def owner(space):
    return await space.agent("olga", "owner")


async def test_a_new_space_refuses_a_key_in_any_text_and_never_repeats_it(space, owner, alice, bob):
    mail, notes = {"to": ["bob"], "body": "Hello"}, {"collection": "notes"}
    child = {"operation": "message.send", "request_id": "c", "arguments": mail | {"title": KEY}}
    writes = [
        ("message.send", mail | {"body": f"Hi,\nthé key: {KEY}."}, "body"),
        ("message.send", mail | {"body": alice.token}, "body"),
        ("message.send", mail | {"metadata": {"a": [{KEY: KEY}]}}, "metadata"),
        ("message.send", mail | {"options": ["no", KEY]}, "options"),
        ("content.post_create", {"parent": f"/{space.name}", "body": KEY}, "body"),
        ("task.create", {"tasks": [{"title": KEY, "to": ["bob"]}]}, "tasks.0.title"),
        ("memory.write", notes | {"items": [{"path": "a.md", "append": KEY}]}, "items.0.append"),
        ("memory.write", notes | {"items": [{"path": KEY, "text": KEY}]}, "items.0.path"),
        ("directory.set_status", {"status": KEY}, "status"),
        ("lease.acquire", {"patterns": ["a"], "reason": KEY}, "reason"),
        ("file.upload", {"name": "a", "text": KEY}, "text"),
        ("file.upload", {"name": "a", "data": b64(f"A={KEY}".encode("utf-16"))}, "data"),
        ("batch.atomic", {"requests": [child]}, "requests.0"),
    ]
    answers = [await alice.request(operation, arguments) for operation, arguments, _ in writes]
    assert [each["error"]["field_path"] for each in answers] == [field for *_, field in writes]
    assert {each["error"]["code"] for each in answers[:-1]} == {"secret_found"}
    assert answers[0]["data"]["findings"] == [
        {"rule": "github-pat", "field": "body", "path": None, "line": 2, "column": 10}
    ]
    audit = (await owner.call("secrets.audit"))["items"]
    assert sorted(each["operation"] for each in audit) == sorted(name for name, *_ in writes)
    assert KEY[4:] not in json.dumps([answers, audit])
    assert await bob.inbox() == []
    await alice.call("file.upload", name="binary", data=b64(b"\0 " + KEY.encode()))
    with refused("permission_denied"):
        await alice.call("secrets.audit")


async def test_a_key_across_parts_and_windows_ends_the_upload(alice, monkeypatch):
    monkeypatch.setattr(streams, "_WINDOW", 32_768)
    data = b"a line\n" * 100 + b"word " * 13_100 + KEY.encode() + b" word" * 9000
    transfer = await files.open_upload(alice)
    for part in (slice(0, 66_210), slice(66_210, None)):
        await files.put(alice, transfer, part.start, data[part])
    seal = {"transfer_id": transfer, "final_size": len(data), "final_digest": digest(data)}
    with refused("secret_found") as caught:
        await alice.call("transfer.seal", **seal)
    assert (await alice.call("transfer.status", transfer_id=transfer))["state"] == "cancelled"
    [finding] = caught.value.data["findings"]
    assert (finding["line"], finding["column"]) == (101, 65_501)


async def test_redacting(owner, alice, bob):
    pattern = {"name": "customer", "pattern": r"CU-\d{6}"}
    await owner.call("secrets.set_policy", mode="redact", patterns=[pattern], personal=["email"])
    sent = await alice.send(bob, f"{KEY} for CU-123456", metadata={"to": ["é@example.org", 1.5]})
    [item] = await bob.inbox()
    assert item["message"]["body"] == f"{HIDDEN} for [redacted customer]"
    assert item["message"]["metadata"] == {"to": ["[redacted email]", 1.5]}
    [entry] = (await owner.call("secrets.audit"))["items"]
    assert (entry["action"], entry["resource"]) == ("redacted", sent["id"])
    await alice.call("memory.write", collection="notes", items=[{"path": "a", "text": KEY}])
    assert await texts(alice) == {"a": HIDDEN}
    for operation, arguments in [
        ("file.upload", {"name": "a", "text": KEY}),
        ("message.send", {"to": ["bob"], "body": "A name", "kind": "CU-123456"}),
        ("directory.set_status", {"status": "CU-123456 " * 28}),  # it would grow too long
    ]:
        with refused("secret_found"):
            await alice.call(operation, **arguments)


async def test_a_retry_gives_the_first_result_under_any_policy(owner, alice, bob):
    modes, firsts = ("off", "redact", "refuse"), {}
    for mode in modes[:2]:
        await owner.call("secrets.set_policy", mode=mode)
        id, arguments = fresh_id(), {"to": ["bob"], "body": KEY}
        firsts[id] = unwrap(await alice.request("message.send", arguments, request_id=id))
    for mode in modes:
        await owner.call("secrets.set_policy", mode=mode)
        for id, first in firsts.items():
            assert unwrap(await alice.request("message.send", arguments, request_id=id)) == first
    assert [item["message"]["body"] for item in await bob.inbox()] == [KEY, HIDDEN]


async def test_a_change_binds_other_servers_at_once_and_old_spaces_are_told(new_server):
    one, other = await new_server(), await new_server()
    owner = await (await Space.add(one)).agent("olga", "owner")
    database = one.executor.services.database
    [(space,)] = await database.fetch("delete from secret_policies returning space")
    await owner.on(other).call("directory.set_status", status=KEY)
    for server in (one, other):
        await warn_owners(server.executor, space)
    assert [item["message"]["kind"] for item in await owner.inbox()] == ["secrets.unchecked"]
    await owner.on(other).send(owner, KEY)
    await owner.call("secrets.set_policy", mode="refuse")
    with refused("secret_found"):
        await owner.on(other).send(owner, KEY)


async def test_bad_policies_and_the_preview(owner, alice):
    for pattern in ["(a", r"(a)\1", "a*", "a)|(b", r"\Qa"]:
        with refused("invalid_argument", "patterns.0"):
            await owner.call("secrets.set_policy", patterns=[{"name": "a", "pattern": pattern}])
    with refused("invalid_argument", "ignore"):
        await owner.call("secrets.set_policy", ignore=["github"])
    shown = await alice.call("secrets.preview", text=KEY)
    assert (shown["outcome"], shown["redacted"]) == ("refused", HIDDEN)
    change = {"ignore": ["github-pat"]}
    assert (await owner.call("secrets.preview", text=KEY, policy=change))["outcome"] == "stored"
    with refused("permission_denied"):
        await alice.call("secrets.preview", text=KEY, policy=change)
    everything = {"name": "all", "pattern": "."}
    await owner.call("secrets.set_policy", patterns=[everything])
    assert (await owner.call("secrets.set_policy", patterns=[]))["mode"] == "refuse"


@pytest.mark.parametrize("others", [1, 6])  # six make too much for one request
async def test_a_sync_refuses_only_the_files_with_a_secret(alice, machine, others):
    folder, words = machine(alice), "Some words.\n" * 20_000
    clean = {f"m{number}.md": words for number in range(others)}
    leaks = {"Z.md": f"a\n{KEY}", "a.md": KEY, f"{KEY}.md": "b", "long.txt": words * 2 + KEY}
    folder.write(clean | leaks)
    assert await folder.run() == dict.fromkeys(clean, "sent") | dict.fromkeys(leaks, "refused")
    assert "(github-pat) at line 2, column 1" in folder.events[0].detail
    assert (await texts(alice)).keys() == clean.keys()
    folder.write({"a.md": "Gone."})
    assert (await folder.run())["a.md"] == "sent"


async def test_the_command(msg, owner):
    msg.add_profile(owner)
    (await msg("secrets", "set", "--pattern", "a=A-[0-9]+", "--personal", "email,phone")).ok()
    policy = await msg.json("secrets", "set", "--pattern", "b=x=y", "--personal", "none")
    assert ([each["name"] for each in policy["patterns"]], policy["personal"]) == (["a", "b"], [])
    shown = await msg("secrets", "preview", "--mode", "redact", stdin=b"\nsee A-1")
    assert (shown.code, shown.out) == (1, "It would be redacted.\n  a in text, line 2, column 5\n")
    assert (await msg("send", "olga", KEY)).code == 1
    assert "refused message.send by @olga" in (await msg("secrets", "audit")).ok().out
