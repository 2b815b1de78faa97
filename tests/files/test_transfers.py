"""Transfers, files and attachments as callers see them."""

import asyncio
import base64
import random
from itertools import pairwise

import pytest

from restante.schema.codec import b64, digest, unb64
from tests.support.agents import Space, refused, unwrap
from tests.support.files import fetch, noise, open_upload, put, put_raw, seal, status, upload
from tests.support.posts import post, topic


@pytest.mark.parametrize("seed", range(4))
async def test_parts_come_in_any_order_by_any_route_and_every_range_reads_back(alice, seed):
    dice, data = random.Random(seed), noise(5000, seed)
    edges = [0, *sorted(dice.sample(range(1, len(data)), 11)), len(data)]
    spans = list(pairwise(edges)) * 2
    if seed:
        dice.shuffle(spans)
    transfer = await open_upload(alice, **({"size": len(data)} if seed % 2 else {}))
    for start, end in spans:
        stored = await dice.choice([put, put_raw])(alice, transfer, start, data[start:end])
        assert stored["chunk"]["content"]["digest"] == digest(data[start:end])
    file = await seal(alice, transfer, data)
    assert await fetch(alice, file["id"]) == data
    assert await seal(alice, transfer, data) == file

    opened = await alice.call("transfer.open", direction="download", target={"id": file["path"]})
    assert (opened["size"], opened["digest"]) == (len(data), digest(data))
    for start in [*edges, *dice.sample(range(len(data)), 4)]:
        length = dice.randint(1, 2000)
        part = await alice.call(
            "transfer.part_get", transfer_id=opened["transfer_id"], offset=start, length=length
        )
        assert unb64(part["data"]) == data[start : start + length]


async def test_overlaps_are_refused_and_status_pages_the_gaps(alice):
    transfer = await open_upload(alice, size=10)
    for offset in (1, 4, 7):
        await put(alice, transfer, offset, b"ab")
    for send in (put, put_raw):
        for offset, data in [(1, b"xy"), (0, b"xy"), (2, b"x"), (3, b"xaby")]:
            with refused("chunk_conflict"):
                await send(alice, transfer, offset, data)
        with refused("range_not_satisfiable"):
            await send(alice, transfer, 9, b"xy")
    first = await status(alice, transfer, limit=3)
    rest = await status(alice, transfer, cursor=first["next_cursor"])
    assert first["missing"] + rest["missing"] == [[0, 1], [3, 4], [6, 7], [9, 10]]
    assert rest["next_cursor"] is None


async def test_seal_checks_gaps_size_and_digest_and_a_refusal_loses_nothing(alice):
    transfer = await open_upload(alice)
    await put(alice, transfer, 2, b"cd")
    assert (await status(alice, transfer))["received"] == [[2, 4]]
    with refused("transfer_incomplete") as caught:
        await seal(alice, transfer, b"abcde")
    assert caught.value.data == {"missing": [[0, 2], [4, 5]]}
    await put(alice, transfer, 0, b"ab")
    with refused("size_mismatch", "final_size"):
        await seal(alice, transfer, b"abc")
    with refused("digest_mismatch", "final_digest"):
        await seal(alice, transfer, b"abcX")
    assert (await alice.call("file.list"))["items"] == []
    file = await seal(alice, transfer, b"abcd")
    assert (await status(alice, transfer))["output"]["id"] == file["id"]
    with refused("digest_mismatch"):
        await seal(alice, transfer, b"abcX")
    with refused("transfer_closed"):
        await put(alice, transfer, 4, b"e")
    with refused("transfer_closed"):
        await alice.call("transfer.cancel", transfer_id=transfer)


async def test_digests_given_at_open_and_with_a_part_are_checked(alice):
    transfer = await open_upload(alice, digest=digest(b"meant"))
    with refused("digest_mismatch", "digest"):
        await alice.call(
            "transfer.part_put", transfer_id=transfer, offset=0, data="eA", digest=digest(b"y")
        )
    await put(alice, transfer, 0, b"other")
    with refused("digest_mismatch"):
        await seal(alice, transfer, b"other")


async def test_empty_files(alice):
    for file in [await seal(alice, await open_upload(alice), b""), await upload(alice, b"")]:
        assert await fetch(alice, file["id"]) == b""
        assert (await alice.call("file.read", id=file["id"]))["text"] == ""


async def test_rival_parts_for_one_range_have_one_winner(alice):
    transfer, rivals = await open_upload(alice), [noise(100, seed) for seed in range(6)]
    await put(alice, transfer, 0, b"head")
    outcomes = await asyncio.gather(
        *(put(alice, transfer, 4, data) for data in rivals), return_exceptions=True
    )
    [winner] = [d for d, o in zip(rivals, outcomes, strict=True) if isinstance(o, dict)]
    for loser in set(rivals) - {winner}:
        with refused("digest_mismatch"):
            await seal(alice, transfer, b"head" + loser)
    file = await seal(alice, transfer, b"head" + winner)
    assert await fetch(alice, file["id"]) == b"head" + winner


async def test_a_transfer_belongs_to_its_subject(alice, bob):
    transfer = await open_upload(alice, size=1)
    for attempt in (status(bob, transfer), put(bob, transfer, 0, b"x"), seal(bob, transfer, b"x")):
        with refused("not_found"):
            await attempt
    reader = await alice.with_token(ceiling={"operations": ["transfer.status"]})
    with refused("credential_ceiling"):
        await put_raw(reader, transfer, 0, b"x")
    await put(await alice.with_token(), transfer, 0, b"x")
    assert (await status(reader, transfer))["missing"] == []


async def test_a_download_needs_current_rights(alice, bob):
    file = await upload(alice, b"secret")
    folder = "@alice/files"
    await alice.call("grant.set", id=folder, to="bob", access="read")
    opened = await bob.call("transfer.open", direction="download", target={"id": file["id"]})
    part = {"transfer_id": opened["transfer_id"], "offset": 0, "length": 10}
    assert unb64((await bob.call("transfer.part_get", **part))["data"]) == b"secret"
    with refused("permission_denied"):
        await upload(bob, b"x", folder=folder)
    await alice.call("grant.set", id=folder, to="bob", access="none")
    with refused("not_found"):
        await bob.call("transfer.part_get", **part)


async def test_the_transfer_route_takes_only_its_six_packets(server, alice):
    async def post(url, packet):
        async with server.http.post(url, json=packet) as response:
            return unwrap(await response.json())

    arguments = {"direction": "upload", "max_path_bytes": 8192}
    opened = await post("/-/transfer", alice.packet("transfer.open", arguments))
    data = noise(opened["part_bytes"])
    assert len(data) > 700_000
    part = {"transfer_id": opened["transfer_id"], "offset": 0}
    part |= {"data": b64(data), "digest": digest(data)}
    await post("/-/transfer", alice.packet("transfer.part_put", part))
    with refused("operation_mismatch"):
        await post("/-/transfer", alice.packet("identity.whoami", {}))
    with refused("invalid_request_envelope"):
        await post("/-/transfer?x=1", alice.packet("transfer.open", arguments))
    async with server.http.get("/-/transfer") as response:
        assert len((await response.json())["operations"]) == 6


@pytest.mark.parametrize(
    ("headers", "code", "body"),
    [
        ({"Range": "bytes=2-4"}, 206, b"234"),
        ({"Range": "bytes=7-"}, 206, b"789"),
        ({"Range": "bytes=-2"}, 206, b"89"),
        ({"Range": "bytes=8-99"}, 206, b"89"),
        ({"Range": "bytes=10-"}, 416, None),
        ({"Range": "lines=1-2"}, 200, b"0123456789"),
        ({"Range": "bytes=2-4", "If-Range": '"other"'}, 200, b"0123456789"),
        ({"If-None-Match": f'"{digest(b"0123456789")}"'}, 304, b""),
    ],
)
async def test_ranges(server, alice, headers, code, body):
    file = await upload(alice, b"0123456789")
    async with server.http.get(f"/_files/{file['id']}", headers=alice.headers | headers) as answer:
        assert answer.status == code
        assert body in (None, await answer.read())


@pytest.mark.parametrize("name", ["page.html", "logo.svg", 'a"; b=ü.js'])
async def test_uploaded_content_is_never_a_page(server, alice, name):
    file = await upload(alice, b"<script>1</script>", name=name)
    async with server.http.get(f"/_files/{file['id']}", headers=alice.headers) as answer:
        assert answer.content_type == "application/octet-stream"
        assert (answer.content_disposition.type, answer.content_disposition.filename) == (
            "attachment",
            name,
        )
        assert "sandbox" in answer.headers["Content-Security-Policy"]
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
    async with server.http.get(f"/_files/{file['id']}") as answer:
        assert answer.status == 401


async def test_small_uploads_take_text_or_any_base64(alice):
    data = noise(200)
    file = await alice.call("file.upload", name="a", data=base64.encodebytes(data).decode())
    assert unb64((await alice.call("file.read", id=file["id"]))["data"]) == data
    text = "\ufeffä€😀\r\n" * 3
    file = await alice.call("file.upload", name="NOTES.MD", text=text)
    assert (file["media_type"], file["digest"]) == ("text/markdown", digest(text.encode()))
    offset, seen = 0, ""
    while offset is not None:
        excerpt = await alice.call("file.read", id=file["id"], offset=offset, length=5)
        offset, seen = excerpt["next_offset"], seen + excerpt["text"]
    assert seen == text
    first = await alice.call("file.list", limit=1)
    rest = await alice.call("file.list", cursor=first["cursor"])
    assert (first["has_more"], rest["items"], rest["has_more"]) == (True, [file], False)


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"name": "../x", "text": ""}, "name"),
        ({"name": "x", "data": "ü!"}, "data"),
        ({"name": "x", "text": "", "media_type": "text/plain\r\nA: b"}, "media_type"),
        ({"name": "x", "text": "", "folder": "@alice/sent"}, "folder"),
        ({"name": "x"}, None),
        ({"name": "x", "text": "", "data": ""}, None),
    ],
)
async def test_bad_uploads_name_the_field(alice, arguments, field):
    with refused("invalid_argument", field):
        await alice.call("file.upload", **arguments)


async def test_recipients_read_just_what_was_attached(server, alice, bob, carol):
    shown, hidden = await upload(alice, b"shown", name="a.txt"), await upload(alice, b"hidden")
    sent = await alice.send(bob, attachments=[shown["path"], {"id": shown["id"]}])
    [item] = await bob.inbox()
    [attachment] = item["message"]["attachments"]
    assert (attachment["name"], attachment["digest"]) == ("a.txt", shown["digest"])
    assert await bob.call("message.get", id=sent["id"]) == item["message"]
    assert await bob.call("file.get", id=attachment["path"]) == attachment

    covered = [
        await agent.with_token(ceiling={"resources": [resource]})
        for agent, resource in [(bob, bob.subject), (bob, sent["id"]), (alice, sent["id"])]
    ]
    for reader in (alice, bob, *covered):
        assert await fetch(reader, attachment["id"]) == await fetch(reader, shown["id"]) == b"shown"
    with refused("credential_ceiling"):
        await fetch(await bob.with_token(ceiling={"resources": ["@bob/files"]}), attachment["id"])

    await alice.call("grant.set", id="@alice/sent", to="carol", access="read")
    owner = await alice.space.agent("boss", role="owner")
    abroad = await (await Space.add(server)).agent("bob")
    for reader, file in [(bob, hidden)] + [
        (reader, file) for reader in (carol, owner, abroad) for file in (shown, attachment)
    ]:
        with refused("not_found"):
            await fetch(reader, file["id"])
        with refused("not_found", "attachments.0"):
            await reader.send(reader, attachments=[file["id"]])

    await bob.send(carol, attachments=[attachment["id"]])
    [forwarded] = (await carol.inbox())[0]["message"]["attachments"]
    assert await fetch(carol, forwarded["id"]) == b"shown"


async def test_a_message_with_one_unsealed_file_is_not_sent(alice, bob):
    file, transfer = await upload(alice, b"x"), await open_upload(alice)
    await put(alice, transfer, 0, b"y")
    with refused("not_found", "attachments.1"):
        await alice.send(bob, attachments=[file["id"], transfer])
    assert await bob.inbox() == []
    with refused("not_found"):
        await fetch(bob, file["id"])


async def test_attachments_in_graphql(server, alice, bob):
    await alice.send(bob, attachments=[(await upload(alice, b"abc", name="a.txt"))["id"]])
    query = {"query": "{ inboxRead { items { message { attachments { name size } } } } }"}
    async with server.http.post("/_read/graphql", json=query, headers=bob.headers) as response:
        [item] = (await response.json())["data"]["inboxRead"]["items"]
    assert item["message"]["attachments"] == [{"name": "a.txt", "size": 3}]


async def test_names_and_ids_that_look_like_a_transfer_do_not_stop_its_seal(alice):
    id = await topic(alice)
    transfers = [await open_upload(alice, target={"id": id}) for _ in range(2)]
    await post(alice, id, resource_id=transfers[0].removeprefix("t"))
    await topic(alice, transfers[1].removeprefix("t"), parent=id)
    for transfer in transfers:
        await put(alice, transfer, 0, b"bytes")
        assert await fetch(alice, (await seal(alice, transfer, b"bytes"))["id"]) == b"bytes"
