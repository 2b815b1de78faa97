"""Every text of every write is scanned, or is known to need no scan."""

import json

import pytest

from restante.resolvers.scanning.fields import Kind, scanned_fields
from restante.resolvers.scanning.policy import Policy, redact
from restante.schema.core.models import Arguments
from restante.schema.core.registry import REGISTRY, _inner_models
from tests.support.keys import made_up_keys, noise

KEYS = made_up_keys()


def undecided(model):
    for name, kind in scanned_fields(model).items():
        if kind is Kind.UNKNOWN:
            yield f"{model.__name__}.{name}"
        elif kind is Kind.MODEL:
            yield from undecided(_inner_models(model)[name])


def test_every_text_of_a_write_is_in_one_of_the_sets_of_fields():
    class Inner(Arguments):
        motto: list[str]

    class New(Arguments):
        body: str
        count: int
        inner: Inner | None

    assert list(undecided(New)) == ["Inner.motto"]
    writes = [each for each in REGISTRY.network_operations() if each.writes]
    assert {field for each in writes for field in undecided(each.arguments)} == set()


@pytest.mark.parametrize("rule", KEYS)
def test_a_key_is_found_wherever_it_stands(rule):
    long = "Words. " * 99 + "{}, and more." + " Words." * 99
    around = ["{}", "Use {}.", "({})", "{}, then", "`{}`", "**{}**", "?key={}&a=1", "<b>{}</b>"]
    for text in [*around, "\ufeff{}\r\n", "密钥是{}。", "“{}”", "é\n{}: it works", "A={};", long]:
        data = text.format(KEYS[rule]).encode()
        assert redact(data, Policy().find(data)) == text.format(f"[redacted {rule}]"), text
    escaped = json.dumps(f"a\n{KEYS[rule]}\nb").encode()
    assert [match.rule for match in Policy().find(escaped)] == [rule]


def test_a_secret_is_told_from_its_surroundings_and_from_placeholders():
    for text in ["postgres://app:{}@db/app", "AWS_SECRET_ACCESS_KEY={}"]:
        data = text.format(noise(39) + "7").encode()
        assert redact(data, Policy().find(data)).count("[redacted") == 1
        assert redact(data, Policy().find(data)).startswith(text[:14])
    for text in [
        "postgres://app:${DATABASE_PASSWORD}@db and postgres://app:my-password-123@db",
        "postgres://app:changeme12345@db",
        "uses: docker://alpine:3.18.4-bookworm@sha256:" + "0" * 64,
        "msg_" + "x" * 40,
        "msg_this_is_a_very_long_name_of_forty_letter",
        "AKIA" + "IOSFODNN7EXAMPLE",
        "-----BEGIN PRIVATE " + "KEY-----" * 30_000,  # which Kingfisher's rule would take long on
    ]:
        assert Policy().find(text.encode()) == []


@pytest.mark.parametrize(
    ("service", "value"),
    [
        ("heroku", "eabbcc53-80a2-463a-90e1-2d35385c8f69"),
        ("datadog", "db2109a49080e1f28be05118977366ed"),
        ("cloudflare", "73728811b109b3c2367f475a09ef94956ebb0200"),
    ],
)
def test_a_uuid_or_hash_beside_a_services_name_counts_only_if_it_is_called_a_key(service, value):
    for text in ("{} deploy: {}\n", '"{}_commit": "{}"', "{}_request_id={} "):
        assert Policy().find(text.format(service, value).encode()) == []
    for text in ("{}_key = {}\n", "The token for {}: {}\n"):
        assert Policy().find(text.format(service, value).encode())


def test_personal_data():
    policy = Policy(personal=("card", "email", "phone"))
    data = "zoë@example.org, +49 30 1234567, (202) 555-0143, 4242 4242 4242 4242".encode()
    assert [match.rule for match in policy.find(data)] == ["email", "phone", "phone", "card"]
    assert Policy().find(data) == []
    assert policy.find(b"@alice 2030-01-02 10.0.0.1 v1.2.3 1700000000 4242424242424241 a+1") == []
