"""Each limit, at its edge and far past it, on a server process under a cap on memory and time."""

import asyncio
import gzip
import json

import pytest

from restante.schema.codec import b64, dump_json
from tests.conftest import create_database
from tests.support.capped import Wire, run_capped

KIB, MIB = 1 << 10, 1 << 20


@pytest.fixture(scope="module")
async def capped(cluster_url, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("capped"), await create_database(cluster_url)
    async with run_capped(folder, url, MSG_RATE_LIMIT="40") as running:
        yield running
        assert await running.health() == (200, None)


def nested(depth):
    return {"a": nested(depth - 1)} if depth > 1 else {}


def fault(envelope):
    error = envelope["error"]
    return error["code"], error.get("field_path"), error["message"]


LETTER = {"to": ["bob"], "body": "x"}
# The operation, its arguments for a size, the limit, and the field that a refusal names.
ARGUMENTS = {
    "text": ("message.send", lambda n: LETTER | {"body": "x" * n}, 256 * KIB, "body"),
    "recipients": ("message.send", lambda n: LETTER | {"to": ["bob"] * n}, 100, "to"),
    "page": ("inbox.read", lambda n: {"limit": n}, 200, "limit"),
    "wait": ("inbox.read", lambda n: {"wait": n, "by": "bob"}, 50, "wait"),
    "file": ("transfer.open", lambda n: {"direction": "upload", "size": n}, 5 << 30, "size"),
}


@pytest.mark.parametrize("name", ARGUMENTS)
async def test_an_argument_may_reach_its_limit_but_not_pass_it(capped, name):
    operation, arguments, limit, field = ARGUMENTS[name]
    await capped.call("message.send", **LETTER)  # so that the wait ends at once
    assert (await capped.call(operation, **arguments(limit)))["status"] == "ok"
    code, named, message = fault(await capped.call(operation, **arguments(limit + 1)))
    assert (code, named) == ("invalid_argument", field)
    assert str(limit) in message


async def post(capped, body):
    async with capped.http.post("/-/p/inbox.pending", data=body, headers=capped.headers()) as r:
        return await r.json()


async def test_a_request_is_measured_after_decompression(capped):
    assert (await post(capped, b"{}".ljust(MIB)))["status"] == "ok"
    assert fault(await post(capped, b"{}".ljust(MIB + 1)))[0] == "request_too_large"
    bomb = gzip.compress(b" " * (64 * MIB)) * 12  # more than the server's memory
    assert len(bomb) < MIB
    async with capped.http.post(
        "/-/p/inbox.read", data=bomb, headers={"Content-Encoding": "gzip"}
    ) as r:
        assert fault(await r.json())[0] == "request_too_large"
        assert r.headers["Connection"] == "close"  # the rest is not inflated just to skip it
    async with capped.http.get(f"/-/g/inbox.read/gz/{b64(gzip.compress(bytes(5 * MIB)))}") as r:
        assert fault(await r.json())[0] == "request_too_large"


@pytest.mark.parametrize(
    ("line", "code"),
    [("POST /-/p/inbox.read", "request_too_large"), ("PUT /-/transfer/t/0", "invalid_argument")],
)
async def test_a_huge_body_is_refused_before_it_is_sent(capped, line, code):
    wire = await Wire.open(capped.server.url)
    head = f"{line} HTTP/1.1\r\nHost: {wire.host}\r\nContent-Length: {1 << 40}\r\n\r\n"
    wire.writer.write(head.encode())
    assert fault(await wire.answer())[0] == code
    wire.writer.close()


async def test_a_url_and_the_headers(capped):
    for size, code in ((8 * KIB, "not_found"), (8 * KIB + 1, "path_too_large")):
        async with capped.http.get("/_" + "a" * (size - 2)) as response:
            assert fault(await response.json())[0] == code
    wire = await Wire.open(capped.server.url)
    wire.writer.write(b"GET / HTTP/1.1\r\n" + b"X: %b\r\n" % (b"x" * 44_000) * 3)
    assert fault(await wire.answer())[0] == "request_too_large"
    assert await wire.is_closed()


async def test_json_depth(capped):
    assert (await capped.call("message.send", **LETTER, metadata=nested(62)))["status"] == "ok"
    assert (
        fault(await capped.call("message.send", **LETTER, metadata=nested(63)))[0]
        == "json_too_deep"
    )
    assert fault(await post(capped, b"[" * MIB))[0] == "json_too_deep"


async def test_a_request_of_nothing_but_faults_names_the_first(capped):
    publish = {"collection": "c", "expected_revision": 0, "mode": "delta"}
    refusal = await capped.call("memory.publish", **publish, items=[{}] * 250_000)
    assert fault(refusal)[:2] == ("invalid_argument", "items.0.path")
    unknown = dict.fromkeys(map(str, range(80_000)), 0)
    assert fault(await capped.call("inbox.read", **unknown))[:2] == ("invalid_argument", "0")
    edits = [{"path": "a", "text": ""}] * 99 + [unknown]
    refusal = await capped.call("memory.write", collection="c", items=edits)
    assert "values are not valid" in fault(refusal)[2]


async def test_a_page_is_cut_short_but_never_to_nothing(capped):
    bodies = [str(n) + "\x01" * 170_000 for n in range(3)]  # each takes nearly 1 MiB as JSON
    for body in bodies:
        await capped.call("message.send", to=["alice"], body=body, kind="big")
    page = {"cursor": None}
    for body in bodies:
        envelope = await capped.call("inbox.read", kind="big", cursor=page["cursor"])
        assert len(dump_json(envelope)) <= MIB
        page = envelope["data"]
        assert [item["message"]["body"] for item in page["items"]] == [body]
    assert not page["has_more"]


@pytest.mark.slow
async def test_a_collection_of_too_many_items(capped):
    items = [{"path": str(n), "text": ""} for n in range(100_001)]
    manifest = json.dumps({"items": items}).encode()
    transfer = (await capped.call("transfer.open", direction="upload"))["data"]["transfer_id"]
    url = f"/-/transfer/{transfer}/0"
    async with capped.http.put(url, data=memoryview(manifest), headers=capped.headers()) as r:
        digest = (await r.json())["data"]["chunk"]["content"]["digest"]
    whole = {"final_size": len(manifest), "final_digest": digest}
    file = (await capped.call("transfer.seal", transfer_id=transfer, **whole))["data"]["file"]
    await capped.call("memory.create", name="big")
    publish = {"collection": "big", "expected_revision": 0, "mode": "snapshot"}
    code, _, message = fault(await capped.call("memory.publish", **publish, manifest=file["id"]))
    assert code == "limit_exceeded"
    assert "100000" in message.replace(",", "")
    assert (await capped.call("memory.get", collection="big"))["data"]["revision"] == 0


DOCUMENTS = {
    "max_graphql_depth": '{{ messageGet(id: "x") {{{} id {}}} }}'.format(
        "thread { messages { items { " * 7, "}}}" * 7
    ),
    "max_graphql_aliases": "{{ {} }}".format(" ".join(f"a{n}: __typename" for n in range(51))),
    "max_graphql_cost": "{ inboxRead(limit: 200) { items { message { thread {"
    " messages(limit: 200) { items { id body path } } } } } } }",
    "max_graphql_characters": "{ __typename }".ljust(900 * KIB),
    "max_graphql_tokens": "{ %s }" % ("a " * 20_000),
    # Expanded, this has 2**40 fields.
    "max_graphql_merges": "{ ...F0 } fragment F40 on Query { __typename }"
    + "".join(f" fragment F{n} on Query {{ ...F{n + 1} ...F{n + 1} }}" for n in range(40)),
}


@pytest.mark.parametrize("limit", DOCUMENTS)
async def test_a_graphql_document(capped, limit):
    async with capped.http.post("/_read/graphql", json={"query": DOCUMENTS[limit]}) as response:
        [error] = (await response.json())["errors"]
    assert error["extensions"]["code"] == "GRAPHQL_LIMIT_EXCEEDED"
    assert limit in json.dumps(error)


async def test_the_write_rate(capped):
    refusals = []
    while not refusals:  # side by side, so that they outrun any disk and database
        writes = (capped.call("consumer.disable", by="bob", name="no") for _ in range(50))
        errors = [envelope["error"] for envelope in await asyncio.gather(*writes)]
        refusals = [error for error in errors if error["code"] != "not_found"]
    assert {(e["code"], e["retry_after_seconds"]) for e in refusals} == {("rate_limited", 1)}
    assert (await capped.call("inbox.pending", by="bob"))["status"] == "ok"
    assert (await capped.call("message.send", **LETTER))["status"] == "ok"
