"""The routes that say what the server offers are true of it."""

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

from restante.schema.codec import unb64
from restante.schema.core.limits import LIMITS
from restante.schema.core.models import Arguments
from restante.schema.core.registry import REGISTRY
from restante.schema.core.result import result_signature_holds
from restante.schema.generate.json_schema import schema_of


async def get(server, path, **options):
    async with server.http.get(path, **options) as response:
        assert response.status == 200
        return await response.json()


async def post(server, operation, body, headers=None):
    async with server.http.post(f"/-/p/{operation}", json=body, headers=headers) as response:
        return await response.json()


async def test_transports_has_what_packet_clients_check(server):
    found = await get(server, "/_transports")
    assert (found["version"], found["target_service"]) == (1, server.url)
    sizes = {"max_request_bytes", "max_response_bytes", "max_path_bytes"}
    assert found["limits"].keys() == sizes | {"encodings"}
    assert found["operations"]["message.send"] == "transaction"
    assert found["operations"]["inbox.read"] == "read"
    assert not [name for name in found["operations"] if name.startswith("root.")]
    assert found["transports"]["mcp_http"] == "/-/mcp"


async def test_transports_echoes_the_name_that_was_used(server):
    url = server.url.replace("127.0.0.1", "localhost")
    found = await get(server, "/_transports", headers={"Host": url.removeprefix("http://")})
    assert found["target_service"] == url


async def test_capabilities_publish_the_key_that_signs_receipts(server, alice, bob):
    found = await get(server, "/_capabilities")
    assert found == await get(server, "/_capabilities/json")
    packet = alice.packet("message.send", {"to": ["bob"], "body": "hi"})
    result = await post(server, "message.send", packet)
    assert result["receipt"]["key_id"] == found["receipt_key"]["key_id"]
    assert result_signature_holds(result, unb64(found["receipt_key"]["public_key"]))
    assert "message" in found["namespaces"]
    assert "root" not in found["namespaces"]


async def test_capabilities_give_the_limits_in_force(new_server):
    limits = (await get(await new_server(rate_limit=7), "/_capabilities"))["limits"]
    assert limits.keys() == LIMITS.keys()
    assert limits["writes_per_second"]["value"] == 7
    assert limits["max_recipients"] == {"value": 100, "help": "Recipients of one message."}


async def test_schemas_describe_real_arguments_and_results(server, alice, bob):
    rows = (await get(server, "/-/schema"))["operations"]
    assert [(row["name"], row["version"]) for row in rows] == [
        (operation.name, operation.version) for operation in REGISTRY.network_operations()
    ]
    assert len({row["input_schema"]["id"] for row in rows}) == len(rows)
    for row in rows:
        Draft202012Validator.check_schema(row["input"])
        Draft202012Validator.check_schema(row["output"])
    by_name = {row["name"]: row for row in rows}
    send = Draft202012Validator(by_name["message.send"]["input"])
    assert send.is_valid({"to": ["bob"], "body": "hi", "title": None})
    assert not send.is_valid({"to": ["bob"], "body": "hi", "titel": "x"})
    await alice.call("message.send", to=["bob"], body="hi")
    page = await bob.call("inbox.read")
    inbox = Draft202012Validator(by_name["inbox.read"]["output"])
    inbox.validate(page)
    page["items"][0]["message"]["sender"] = "alice"
    assert not inbox.is_valid(page)


class Tree(Arguments):
    title: str
    children: list["Tree"]


def test_a_type_that_contains_itself_has_a_finite_schema():
    assert schema_of(Tree)["properties"] == {
        "title": {"type": "string"},
        "children": {"type": "array", "items": {"type": "object"}},
    }


async def test_openapi_is_valid_and_describes_real_exchanges(server, alice, bob):
    document = await get(server, "/-/openapi.json")
    OpenAPIV31SpecValidator(document).validate()
    assert document["paths"].keys() == {f"/-/p/{op.name}" for op in REGISTRY.catalogue()}

    def holds(part, value):
        schema = part["content"]["application/json"]["schema"]
        return Draft202012Validator(schema | {"components": document["components"]}).is_valid(value)

    send = document["paths"]["/-/p/message.send"]["post"]
    arguments = {"to": ["bob"], "body": "hi"}
    short = {"request_id": "one", "arguments": arguments}
    for body, headers in (short, alice.headers), (alice.packet("message.send", arguments), None):
        assert holds(send["requestBody"], body)
        assert holds(send["responses"]["200"], await post(server, "message.send", body, headers))
    assert not holds(send["requestBody"], {"arguments": arguments})
    refusal = await post(server, "message.send", {"arguments": arguments}, alice.headers)
    assert holds(document["components"]["responses"]["Failure"], refusal)
    assert not holds(send["responses"]["200"], refusal)


@pytest.mark.parametrize("path", ["/-/schema", "/-/openapi.json"])
async def test_an_unchanged_document_is_not_sent_again(server, path):
    async with server.http.get(path) as response:
        tag = response.headers["ETag"]
    for known, status in (tag, 304), ('"other"', 200):
        async with server.http.get(path, headers={"If-None-Match": known}) as response:
            assert response.status == status
