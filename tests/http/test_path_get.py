"""Path GET and its dictionary."""

import gzip
import json
from itertools import product
from urllib.parse import quote

import pytest

from restante.schema.codec import b64
from restante.schema.generate.dictionary import short_code
from tests.support.agents import Space
from tests.support.posts import post, topic
from tests.support.reads import fetch, proof_header, refusal

GET = short_code("operation", "discovery.get@1")


def field(name, operation="discovery.get@1"):
    return short_code("field", f"{operation}:{name}")


def url(packet, encoding="j"):
    data = json.dumps(packet).encode()
    encoded = b64(gzip.compress(data) if encoding == "gz" else data)
    return f"/-/g/{packet['operation']}/{encoding}/{encoded}"


def letter(agent, **more):
    return agent.packet("message.send", {"to": ["bob"], "body": "hi"} | more)


@pytest.mark.parametrize("encoding", ["j", "gz"])
async def test_a_packet_in_a_path_writes_once_and_reads(server, alice, bob, encoding):
    path = url(letter(alice), encoding)
    assert (await fetch(server, path, method="HEAD")).status == 200
    assert await bob.inbox() == []
    first, again = await fetch(server, path), await fetch(server, path)
    assert (first.json()["status"], again.json()["replayed"]) == ("ok", True)
    assert first.headers["Cache-Control"] == "no-store"
    browser = {"User-Agent": "Mozilla/5.0"}
    inbox = await fetch(server, url(bob.packet("inbox.read", {}), encoding), browser)
    assert [item["message"]["body"] for item in inbox.json()["data"]["items"]] == ["hi"]


@pytest.mark.parametrize(
    "headers",
    [
        {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0"},
        {"User-Agent": "Slackbot-LinkExpanding 1.0"},
        {"User-Agent": "facebookexternalhit/1.1"},
        {"Sec-Purpose": "prefetch"},
        {"Sec-Fetch-Mode": "navigate"},
        {"Sec-Fetch-Dest": "image"},
    ],
)
async def test_a_passive_client_cannot_write(server, alice, bob, headers):
    packet = letter(alice)
    answer = await fetch(server, url(packet), headers)
    assert (answer.status, answer.code) == (403, "passive_client_forbidden")
    assert answer.json()["request_id"] == packet["request_id"]
    assert await bob.inbox() == []


async def test_secrets_stay_out_of_urls(server, alice, bob):
    token = {"credential_id": alice.credential_id, "token": alice.token}
    for path in [
        url(letter(alice) | {"proof": token}),
        url(letter(alice, metadata={"deep": [{"API-Key": "x"}]}), "gz"),
        url(alice.packet("identity.token_create", {})),
        url(alice.packet("identity.register", {"handle": "new", "invitation": "code"})),
        f"/-/g/{short_code('operation', 'identity.token_create@1')}",
        f"/-/g/message.send/token/{alice.token}",
        f"/{alice.space.name}?access_token={alice.token}",
    ]:
        answer = await fetch(server, path)
        assert answer.code == "secure_channel_required", path
        assert alice.token not in answer.text
    assert await bob.inbox() == []


async def test_a_damaged_or_inflating_packet_is_refused(server, alice, bob):
    data = json.dumps(letter(alice)).encode()
    zipped = gzip.compress(data)
    for tail, code in [
        (f"gz/{b64(gzip.compress(b' ' * 5_000_000))}", "request_too_large"),
        (f"gz/{b64(zipped + zipped)}", "invalid_path"),
        (f"gz/{b64(zipped[:-4])}", "invalid_path"),
        (f"gz/{b64(data)}", "invalid_path"),
        (f"j/{b64(data)}=", "invalid_path"),
        (f"j/{b64(data)}/more", "invalid_path"),
        (f"j/{b64(data)}?body=other", "invalid_path"),
        (f"zip/{b64(data)}", "invalid_path"),
        (f"j/{b64(b'[1]')}", "invalid_request_envelope"),
        (f"j/{b64(data[:-1])}", "invalid_json"),
        ("j/" + "A" * 9000, "path_too_large"),
    ]:
        assert await refusal(server, f"/-/g/message.send/{tail}") == code, tail[:40]
    assert await refusal(server, f"/-/g/inbox.read/j/{b64(data)}") == "operation_mismatch"
    assert await refusal(server, url(alice.packet("root.space_add", {"name": "x"}))) == "local_only"
    assert await bob.inbox() == []


@pytest.mark.parametrize(
    "path",
    [
        *("/%2D/health", "/-/%68ealth", "/%5Fcapabilities", "//-/health", "/-//health"),
        *("/main/../-/health", "/main/%2e%2E/x", "/main/./x", "/main/a\\b", "/main/a%2Fb"),
        *("/main/%", "/main/%zz", "/main/%ff", "/main/%00", "/_index?tag=%ff"),
    ],
)
async def test_an_ambiguous_url_is_refused(server, path):
    assert await refusal(server, path) == "invalid_path"


async def test_a_method_override_is_refused(server):
    override = {"X-HTTP-Method-Override": "POST"}
    assert await refusal(server, "/-/health", override) == "method_not_allowed"
    assert await refusal(server, "/-/health?_method=POST") == "method_not_allowed"


async def test_a_scalar_read_decodes_each_value_once(server, alice, bob):
    written = await post(alice, await topic(alice, "t"), name="a+b %41 é")
    path = f"/{alice.space.name}/t/a+b %41 é.md"
    meta = short_code("enum", 'discovery.get@1:view:"meta"')
    scalar = f"/-/g/{GET}/{quote(path, safe='+')}/{field('view')}/{meta}/{field('limit')}/7"
    arguments = {"id": path, "view": "meta", "limit": 7}
    for headers in bob.headers, proof_header(bob, "discovery.get", arguments):
        data = (await fetch(server, scalar, headers)).json()["data"]
        assert (data["id"], "content" in data) == (written["id"], False)
    assert await refusal(server, scalar) == "not_found"
    for headers, code in [
        (proof_header(bob, "discovery.get", arguments | {"limit": 8}), "representation_mismatch"),
        (proof_header(bob, "message.get", {"id": path}), "operation_mismatch"),
        (proof_header(bob, "discovery.get", arguments, subject=alice.subject), "invalid_signature"),
        (proof_header(bob, "discovery.get", arguments) | bob.headers, "invalid_request_envelope"),
        ({"X-Msg-Request": "not base64!"}, "invalid_request_envelope"),
    ]:
        assert await refusal(server, scalar, headers) == code


async def test_a_header_packet_must_be_for_the_version_in_the_url(server, alice):
    second = short_code("operation", "discovery.read_query@2")
    headers = proof_header(alice, "discovery.read_query", {})
    assert await refusal(server, f"/-/g/{second}", headers) == "operation_mismatch"
    headers = proof_header(alice, "discovery.read_query", {}, contract_version=2)
    assert (await fetch(server, f"/-/g/{second}", headers)).json()["data"]["items"]


@pytest.mark.parametrize(
    ("tail", "code"),
    [
        (GET, "invalid_path"),
        (f"{GET}/x/{field('limit')}", "invalid_path"),
        (f"{GET}/x/{field('revision')}/", "invalid_path"),
        (f"{GET}/x/{field('limit')}/07", "invalid_argument"),
        (f"{GET}/x/{field('limit')}/-1", "invalid_argument"),
        (f"{GET}/x/{field('limit')}/1/{field('limit')}/1", "invalid_argument"),
        (f"{GET}/x/{field('id')}/x", "invalid_argument"),
        (f"{GET}/x/{field('view')}/meta", "invalid_argument"),
        (f"{GET}/x/{field('fields')}/id", "invalid_argument"),
        (f"{GET}/x/{field('limit', 'inbox.read@1')}/1", "unknown_short_code"),
        (f"{short_code('operation', 'inbox.read@1')}/{field('pending', 'inbox.read@1')}/1",
         "invalid_argument"),
        (f"{short_code('operation', 'message.send@1')}/bob/hi", "effect_mismatch"),
        (short_code("operation", "root.space_add@1"), "unknown_short_code"),
        (short_code("operation", "tool.invoke@1"), "operation_retired"),
        ("tool.invoke/j/e30", "operation_retired"),
    ],
)  # fmt: skip
async def test_a_malformed_scalar_read_is_refused(server, alice, tail, code):
    assert await refusal(server, f"/-/g/{tail}", alice.headers) == code


async def test_the_dictionary_is_enough_to_build_a_read(server):
    listed = await fetch(server, "/-/d")
    namespaces = {each["name"]: each for each in listed.json()["namespaces"]}
    assert "root" not in namespaces
    codes = {each["name"]: each["code"] for each in namespaces["discovery"]["operations"]}
    assert codes["discovery.get"] == "oef4ndew"  # as the protocol's other server has it
    by_namespace = f"{namespaces['discovery']['code']}/oef4ndew"
    for name in "discovery.get", "discovery.get@1", "discovery/discovery.get", by_namespace:
        [row] = (await fetch(server, f"/-/d/{name}")).json()["operations"]
        assert (row["required"], row["direct"]) == (["id"], True)
    read = await fetch(server, row["shortest_template"].replace("<id>", "%2F_rules"))
    assert read.json()["data"]["content"].startswith("# Rules")
    for name in "nothing", "root", "inbox/discovery.get", "discovery.get/discovery.get":
        assert await refusal(server, f"/-/d/{name}") == "unknown_short_code"
    assert (await fetch(server, "/-/d", {"If-None-Match": listed.headers["ETag"]})).status == 304

    [retired] = [row for row in listed.json()["retired"] if row["identity"] == "tool.invoke@1"]
    tombstone = (await fetch(server, f"/-/d/{retired['code']}")).json()
    assert (tombstone["deprecated"], tombstone["replacement"]) == (True, "tool.run@1")
    assert (await fetch(server, "/-/d/tool/tool.invoke")).json() == tombstone
    assert await refusal(server, "/-/d/inbox/tool.invoke") == "unknown_short_code"


async def test_a_field_or_a_value_leads_to_its_operation(server):
    meta = short_code("enum", 'discovery.get@1:view:"meta"')
    for kind, code in ("field", field("view")), ("enum", meta):
        entry = (await fetch(server, f"/-/d/{code}")).json()
        assert [row["code"] for row in entry["operations"]] == [GET]
        [row] = [row for row in entry["codes"][kind] if row["code"] == code]
        assert (row["operation"], row["path"]) == ("discovery.get@1", "view")


async def test_every_example_in_the_dictionary_runs(new_server):
    server = await new_server()
    owner = await (await Space.add(server, "main")).agent("alice", role="owner")
    made = await post(owner, "/main", "The launch plan", name="plan")
    listed = (await fetch(server, "/-/d")).json()
    for namespace in listed["namespaces"]:
        for row in (await fetch(server, f"/-/d/{namespace['code']}")).json()["operations"]:
            assert bool(row["example"]) == row["direct"]
            assert bool(row["direct_write_status"]) == (row["effect"] != "read")
            if row["direct"]:
                answer = await fetch(server, row["example"], owner.headers)
                # An id in an example is made up, except where a new space has a real one.
                real = row["name"] in ("discovery.get", "discovery.schema", "content.posts")
                assert answer.status in ((200,) if real else (200, 404)), (row["name"], answer.text)
    assert len(listed["grammars"]) == 2
    for page in listed["grammars"]:
        grammar = (await fetch(server, page["path"])).json()
        for example, route in product(grammar["examples"].values(), grammar["routes"]):
            url = example.replace(grammar["routes"][0], route)
            answer = (await fetch(server, url, owner.headers)).json()
            assert made["id"] in [item["id"] for item in answer["items"]], url


async def test_a_query_in_a_path_means_what_its_query_string_does(server, alice):
    id = await topic(alice)
    named = [await post(alice, id, name=name) for name in ("c++ 50%&a=b 第", "c   50%")]
    start, arguments = f"/_r/query/parent/{id}", {"parent": id, "query": "c++ 50%&a=b 第"}
    path = f"{start}/query/{quote(arguments['query'], safe='+&=')}"
    packet = alice.packet("discovery.read_query", arguments, contract_version=3)
    for headers in alice.headers, {"X-Msg-Request": b64(json.dumps(packet).encode())}:
        found = (await fetch(server, path, headers)).json()["items"]
        assert [item["id"] for item in found] == [named[0]["id"]]
    assert await refusal(server, path) == "not_found"
    for tail, code in [
        ("/limit", "invalid_path"),
        ("?limit=1", "invalid_path"),
        ("/limit/1/limit/2", "invalid_argument"),
        ("/limti/1", "invalid_argument"),
        ("/Access-Token/abc", "secure_channel_required"),
    ]:
        assert await refusal(server, start + tail, alice.headers) == code
