"""The packet codec, and what the server checks of a packet."""

import gzip
import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from restante.schema import keys
from restante.schema.codec import b64, canonical_json, dump_json, parse_json, unb64
from restante.schema.core.packet import digest_input, make_packet, signature_input
from restante.schema.core.result import result_signature_holds
from restante.schema.keys import SigningKey
from tests.support.agents import Space, fresh_id, refused

VECTORS = json.loads((Path(__file__).parents[1] / "data/packet-vectors.json").read_text())
KEY = SigningKey(bytes.fromhex(VECTORS["seed_hex"]))
LETTER = {"to": ["bob"], "body": "x"}

json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=10,
)


async def post(server, body, operation="message.send", **options):
    data = body if isinstance(body, bytes) else json.dumps(body)
    async with server.http.post(f"/-/p/{operation}", data=data, **options) as answer:
        return answer.status, await answer.json()


async def code_of(server, body, operation="message.send", **options):
    status, envelope = await post(server, body, operation, **options)
    return status, envelope["error"]["code"]


def test_ids_follow_from_the_key():
    assert (KEY.id, b64(KEY.public_key)) == (VECTORS["key_id"], VECTORS["public_key"])
    assert keys.subject_id(KEY.public_key) == VECTORS["subject"]


@pytest.mark.parametrize("vector", VECTORS["vectors"], ids=lambda vector: vector["name"])
def test_vectors_are_reproduced_byte_for_byte(vector):
    theirs = parse_json(unb64(vector["packet_base64url"]))
    assert theirs == vector["packet"]
    derived = ("protocol_version", "payload_digest", "proof", "expires_at")
    ours = make_packet(
        **{name: value for name, value in theirs.items() if name not in derived},
        expires_at=datetime.fromisoformat(theirs["expires_at"]),
        key=KEY if theirs["proof"] else None,
    )
    if theirs["proof"]:
        ours["proof"]["certificates"] = theirs["proof"]["certificates"]
        signed = keys.signed_bytes("request", signature_input(ours))
        assert signed == vector["signing_input"].encode()
    assert digest_input(ours) == vector["digest_input"].encode()
    assert canonical_json(ours) == vector["packet_canonical"].encode()


@given(json_values)
def test_both_spellings_parse_back_to_the_same_canonical_bytes(value):
    canonical = canonical_json(value)
    assert canonical_json(parse_json(canonical)) == canonical
    assert canonical_json(parse_json(dump_json(value))) == canonical


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b'{"a":{"b":1,"b":1}}', "duplicate_json_key"),
        (b'{"a":1,"\\u0061":2}', "duplicate_json_key"),
        (b"[NaN]", "non_finite_float"),
        (b"[-Infinity]", "non_finite_float"),
        (b"[1e999]", "non_finite_float"),
        (b"[" * 65 + b"]" * 65, "json_too_deep"),
        (b"[" * 100_000, "json_too_deep"),
        (b"1" * 5000, "invalid_json"),
        (b'"\xff"', "invalid_json"),
        ('{"a":1}'.encode("utf-16"), "invalid_json"),
        (b"{} {}", "invalid_json"),
        (b"", "invalid_json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ambiguous_json_is_refused(data, code):
    with refused(code):
        parse_json(data)


def test_json_at_the_limits_is_taken():
    assert parse_json(b"\xef\xbb\xbf\r\n{}\r\n") == {}
    assert parse_json(b"[" * 64 + b"]" * 64)
    assert parse_json(b'["' + b"[" * 100 + b'"]') == ["[" * 100]


async def test_the_stock_clients_signed_read_is_accepted(new_server):
    server = await new_server(
        clock=lambda: datetime.fromisoformat(VECTORS["now"]), public_url=VECTORS["target_service"]
    )
    space = await Space.add(server, "main")
    await space.root("root.agent_add", handle="vector", public_key=VECTORS["public_key"])
    [packet] = [
        v["packet"] for v in VECTORS["vectors"] if v["name"] == "signed_read_empty_arguments"
    ]
    host = {"Host": VECTORS["target_service"].removeprefix("http://")}
    status, envelope = await post(server, packet, packet["operation"], headers=host)
    assert (status, envelope["subject"]) == (200, VECTORS["subject"])


async def test_each_check_of_a_packet_has_its_code(server, alice, bob):
    now, good = server.clock(), alice.packet("message.send", LETTER)

    def signed(**options):
        return alice.packet("message.send", LETTER, **options)

    cases = [
        (good | {"extra": 1}, 400, "invalid_request_envelope"),
        (good | {"protocol_version": True}, 400, "invalid_request_envelope"),
        ({k: v for k, v in good.items() if k != "subject"}, 400, "invalid_request_envelope"),
        (good | {"expires_at": "2030-01-01T00:00:00+00:00"}, 400, "invalid_request_envelope"),
        (signed(expected_generations=[("a", 1), ("a", 2)]), 400, "invalid_request_envelope"),
        (signed(return_fields=["colour"]), 400, "invalid_request_envelope"),
        (alice.packet("inbox.read", {}), 400, "operation_mismatch"),
        (signed(contract_version=9), 400, "unknown_operation"),
        (alice.packet("message.send", LETTER | {"sender": "bob"}), 400, "invalid_argument"),
        (signed(target_service=server.url + "/"), 400, "wrong_service"),
        (good | {"arguments": LETTER | {"body": "y"}}, 400, "payload_digest_mismatch"),
        (signed(expires_at=now), 401, "request_expired"),
        (good | {"expires_at": None}, 401, "request_expired"),
        (signed(expires_at=now + timedelta(seconds=400)), 400, "request_expiry_too_long"),
        (good | {"source": "manual"}, 401, "invalid_signature"),
        (signed(subject=bob.subject), 401, "invalid_signature"),
        (signed(key=SigningKey()), 400, "credential_not_found"),
        (signed(key=None), 401, "authentication_required"),
        (signed(key=None, subject=None), 401, "authentication_required"),
        (
            good | {"proof": {"credential_id": bob.credential_id, "token": bob.token}},
            401,
            "invalid_token",
        ),
    ]
    for packet, status, code in cases:
        assert await code_of(server, packet) == (status, code), packet
    assert await bob.inbox() == []
    assert (await post(server, good))[0] == 200


async def test_the_server_hashes_the_request_as_it_would_spell_it(server, alice, bob):
    whole_second = (server.clock() + timedelta(seconds=60)).replace(microsecond=0)
    packet = alice.packet("message.send", LETTER, expires_at=whole_second, source="unknown")
    packet["expires_at"] = packet["expires_at"].replace(".000000", "")
    del packet["source"], packet["return_fields"]
    body = gzip.compress(json.dumps(packet, indent=2).encode())
    assert (await post(server, body, headers={"Content-Encoding": "gzip"}))[0] == 200


async def test_a_receipt_signs_the_result_as_sent(server, alice, bob):
    key = server.executor.services.receipt_key.public_key
    first = await alice.request("message.send", LETTER, request_id="one")
    again = await alice.request("message.send", LETTER, request_id="one")
    assert again == first | {"replayed": True}
    assert (await alice.call("request.status", request_id="one"))["result"] == first
    assert result_signature_holds(first, key) and result_signature_holds(again, key)
    assert not result_signature_holds(first | {"data": first["data"] | {"seq": 0}}, key)

    projected = await alice.request(
        "message.send", LETTER, request_id="one", return_fields=["type", "size"]
    )
    assert projected["data"] == first["data"] | {"projection": [{"type": "message", "size": 1}]}
    assert result_signature_holds(projected, key)


async def test_a_projection_that_cannot_be_made_commits_nothing(alice):
    envelope = await alice.request("consumer.create", {"name": "new"}, return_fields=["id"])
    assert envelope["error"]["code"] == "projection_unavailable"
    assert (await alice.call("identity.whoami"))["consumers"] == ["default"]


async def test_expected_generations_guard_a_write(alice, bob):
    id = (await alice.send(bob))["id"]
    stale = await alice.request("message.send", LETTER, expected_generations=[[id, 0]])
    assert (stale["error"]["code"], stale["data"]["generation"]) == ("generation_conflict", 1)
    assert (await alice.request("message.send", LETTER, expected_generations=[[id, 1]]))[
        "status"
    ] == "ok"
    assert len(await bob.inbox()) == 2


async def test_root_operations_are_local_only(server, alice):
    arguments = {"name": "intruder"}
    packet = alice.packet("root.space_add", arguments)
    assert await code_of(server, packet, "root.space_add") == (403, "local_only")
    with refused("local_only"):
        await alice.call("root.space_add", **arguments)


async def test_host_and_origin_are_checked(server, alice):
    port = server.url.rpartition(":")[2]

    async def whoami(**headers):
        return await post(server, {}, "identity.whoami", headers=alice.headers | headers)

    assert (await whoami(Host=f"LocalHost:{port}", Origin=server.url))[0] == 200
    status, envelope = await whoami(Host=f"example.com:{port}")
    assert (status, envelope["error"]["code"]) == (403, "forbidden_host")
    assert "--public-url" in envelope["error"]["message"]
    for origin in ("http://example.com", "null", "http://localhost:1"):
        assert (await whoami(Origin=origin))[1]["error"]["code"] == "forbidden_origin"


async def test_oversized_and_broken_bodies_are_refused(server, alice):
    large, gzipped = b" " * (2**20 + 1), {"Content-Encoding": "gzip"}
    assert await code_of(server, large) == (413, "request_too_large")
    bomb = gzip.compress(large * 50)
    assert await code_of(server, bomb, headers=gzipped) == (413, "request_too_large")
    assert await code_of(server, b"not gzip", headers=gzipped) == (400, "invalid_json")
    status, envelope = await post(server, {"arguments": LETTER}, headers=alice.headers)
    assert (status, list(envelope), envelope["error"]["field_path"]) == (
        400,
        ["error"],
        "request_id",
    )


async def test_no_value_in_any_field_of_a_packet_gives_a_500(server, alice, bob):
    odd = [None, True, -1, 2**70, 1.5, "", "\0", "\ud800", "Z", "x" * 3000, [], [[]], {}]
    odd += [[["\ud800", 1]], ["\ud800"], {"\ud800": 1}, "0001-01-01T00:00:00+01:00Z"]
    good = alice.packet("message.send", LETTER)
    short = {"request_id": "", "arguments": LETTER, "expected_generations": [], "return_fields": []}
    bodies = [*odd, *(good | {name: value} for name in good for value in odd)]
    bodies += [short | {"request_id": fresh_id(), name: value} for name in short for value in odd]
    for body in bodies:
        assert (await post(server, body, headers=alice.headers))[0] < 500, body
