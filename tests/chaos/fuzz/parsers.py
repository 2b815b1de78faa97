"""Our own parsers, as functions of bytes that raise when one misbehaves."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from functools import cache
from urllib.parse import quote

from restante.app.graphql.engine import default_engine
from restante.app.graphql.failures import Refusal
from restante.app.server.settings import Settings
from restante.resolvers.access.authenticator import check_envelope
from restante.resolvers.browse.continuations import stated_read
from restante.resolvers.engine.cursors import Cursors, peek
from restante.schema.codec import b64, canonical_json, dump_json, parse_json
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.packet import Packet, make_packet, signature_input
from restante.schema.core.registry import REGISTRY, validate_arguments
from restante.schema.core.validation import validate
from restante.schema.generate import dictionary
from restante.schema.keys import SigningKey
from restante.schema.operations.leases import globs
from tests.chaos.fuzz.world import CALLS_OUT, World

_NOW, _SERVICE = datetime(2030, 1, 1, tzinfo=UTC), "http://127.0.0.1:8787"
_CURSORS = Cursors(bytes(32))


@cache
def world() -> World:
    return World(Settings(port=0, rate_limit=0))


def packet(data: bytes) -> None:
    try:
        parsed = validate(Packet, parse_json(data), errors.INVALID_REQUEST_ENVELOPE)
        operation = REGISTRY.find(parsed.operation, parsed.contract_version)
        arguments = validate_arguments(operation.arguments, parsed.arguments)
        operation.fingerprint(arguments, parsed.expected_generations)
        check_envelope(parsed, _SERVICE, operation.writes, _NOW)
        signed = signature_input(vars(parsed))
    except RestanteError as refusal:
        dump_json(refusal.to_dict())
    else:
        assert canonical_json(parse_json(signed)) == signed


def _packets() -> list[bytes]:
    calls: dict[str, dict[str, object]] = {
        "message.send": {"to": ["bob"], "body": "é\n", "metadata": {"a": [1.5e30, None, {}]}},
        "memory.write": {"collection": "notes", "items": [{"path": "a/b.md", "append": "x"}]},
        "lease.acquire": {"patterns": ["src/**/*.py"], "seconds": 60},
        "discovery.lexical_search": {"terms": "a", "created_after": "2030-01-01T00:00:00Z"},
    }
    return [
        canonical_json(
            make_packet(
                operation,
                arguments,
                request_id="r" * 32,
                target_service=_SERVICE,
                subject="u_1",
                expires_at=_NOW + timedelta(seconds=60),
                key=SigningKey(bytes(32)),
                expected_generations=[("r_1", 1)],
            )
        )
        for operation, arguments in calls.items()
    ]


def url(data: bytes) -> None:
    """The path grammar, on a real server. `$0` to `$9` are resources, and `$a` to `$d` cursors."""
    known = world().plausible
    names = dict(zip("0123456789abcd", known["id"] + known["cursor"], strict=True))
    path = quote(data, safe=bytes(range(33, 127)))
    path = re.sub(r"\$([0-9a-d])", lambda found: names[found[1]].lstrip("/"), path)
    if CALLS_OUT not in path:
        world().fetch("GET", f"/{path}")


def _urls() -> list[bytes]:
    paths = [
        *("$7/a.md/json?fields=id,name", "$6/@alice/memory/notes/a.md/raw", "$7/a/rev/1/meta"),
        *("_read/$3/history?limit=1", "_read/$3/text?unit=paragraph&max_bytes=9", "_files/$0"),
        *('_read/query?parent=$2&sort=name&expand={"children":{"limit":2}}', "_i/by-tag/a"),
        *("_read/c/$b", "_read/s/$c", "_read/q/$0", "_s?terms=plan&scope=$2&facets=type"),
        *("_r/graphql?query={identityWhoami{handle}}&variables={}", "-/d/message/send", "tools/a"),
        f"-/g/message.send/j/{b64(_packets()[0])}",
        *(f"-/g/{code}/$1" for code in dictionary.operations_by_code()),
    ]
    return [path.encode() for path in paths]


def cursor(data: bytes) -> None:
    """Only the spelling that was handed out is taken, and only for its own read."""
    text = data.decode(errors="replace")
    made = _CURSORS.encode("a", text)
    assert _CURSORS.decode("a", made) == peek(made) == [text]
    for binding, forged in (("a", text), ("a", b64(data)), ("a", made + "A" + text), ("b", made)):
        peek(forged)
        with suppress(RestanteError):
            stated_read(forged)
        with suppress(RestanteError):
            raise AssertionError(f"{forged!r} was taken for {_CURSORS.decode(binding, forged)}")


def glob(data: bytes) -> None:
    first, _, second = data.decode(errors="replace").partition("\n")
    try:
        a, b = (globs.segments(globs.normal_pattern(text)) for text in (first, second))
    except ValueError:
        return
    assert globs.overlap(a, a)
    assert globs.overlap(a, b) == globs.overlap(b, a)
    if len(a) == len(b) == 1 and not {*b[0]} & {*"*?"} and "[" not in a[0]:
        assert globs.overlap(a, b) == fnmatchcase(b[0], a[0])


def search(data: bytes) -> None:
    """On a real server, since what is typed becomes a query that PostgreSQL has to read."""
    texts = data.decode(errors="replace").split("\n")
    arguments = dict(zip(("terms", "not_terms", "exact", "title"), texts, strict=False))
    options = {"mode": ("all", "any")[len(data) % 2], "snippet": True, "explain": True}
    world().fetch("POST", "/-/p/discovery.lexical_search", {"arguments": arguments | options})


def graphql(data: bytes) -> None:
    engine = default_engine()
    with suppress(RestanteError, Refusal):
        request = {"query": data.decode(errors="replace"), "variables": {"n": 5, "b": True}}
        engine.prepare(request, engine.schemas.all).introspect()


_DOCUMENTS = [
    b"query($n: Int, $b: Boolean!) { a: inboxRead(limit: $n) { items { ...F @skip(if: $b) } } }"
    b" fragment F on InboxItem { seq ... on InboxItem { message { body __typename } } }",
    b'mutation { messageSend(requestId: "r", input: {to: ["b"], body: """x""",'
    b" metadata: {a: [1.5, null]}}) { id } }",
    b'{ __type(name: "Message") { fields(includeDeprecated: true) { name } } }',
]

# Each target, and the inputs that it starts from.
TARGETS: dict[str, tuple[Callable[[bytes], None], Callable[[], list[bytes]]]] = {
    "packet": (packet, _packets),
    "url": (url, _urls),
    "cursor": (cursor, lambda: [b'["discovery.read_query@1",{"a":1},2]123456789', b"W10"]),
    "glob": (glob, lambda: [b"src/**/*.py\n./SRC\\a?.py", b"a*b*c\naxbxc"]),
    "search": (search, lambda: ['"the plan" fooBar 计划 a-b\'s\nx_y\n# P\na'.encode(), b"plan"]),
    "document": (graphql, lambda: _DOCUMENTS),
}
