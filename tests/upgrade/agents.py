"""Agents that note what they ask, so that it can be asked again of another release."""

import os
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count

import pytest
import urllib3

from restante import Client, RestanteError
from restante.schema.codec import b64
from restante.schema.keys import SigningKey

# They name the present, or belong to a release's own ranking.
_PASSING = {"cursor", "sync_cursor", "next_cursor", "next", "onward", "pageInfo", "checkpoint_ack"}
_PASSING |= {"score"}


@contextmanager
def refused(code):
    with pytest.raises(RestanteError) as caught:
        yield
    assert caught.value.code == code, caught.value.message


def lasting(value):
    if isinstance(value, dict):
        return {key: lasting(member) for key, member in value.items() if key not in _PASSING}
    return [lasting(member) for member in value] if isinstance(value, list) else value


def _next_cursor(page):
    """That of the page, or of the one list within it. None on the last page."""
    if page.get("has_more"):
        return page.get("cursor") or page["sync_cursor"]
    nested = (_next_cursor(member) for member in page.values() if isinstance(member, dict))
    return page.get("next_cursor") or next(filter(None, nested), None)


@dataclass
class Asked:
    client: Client
    operation: str
    arguments: dict
    options: dict = field(default_factory=dict)

    def again(self):
        return self.client.request(self.operation, self.arguments, **self.options)


class Agent:
    """Its client checks each result's signature by the key that the first release had."""

    def __init__(self, space, handle=None, **identity):
        self.space, self.handle, self.identity = space, handle, identity
        self.client = Client(space.installation.url, receipt_key=space.receipt_key, **identity)

    def __call__(self, operation, generations=None, /, **arguments):
        # Both spaces count alike. Callers without a proof share their ids across spaces.
        number = os.urandom(16).hex() if "anonymous" in self.identity else next(self.space.numbers)
        options = {"request_id": f"request-{number}", "expected_generations": generations}
        asked = Asked(self.client, operation, arguments, options)
        result = asked.again()
        data = result.unwrap()
        if result.envelope.get("receipt"):
            self.space.writes.append((asked, result.envelope))
        return data

    def replay(self, asked, operation):
        """The data of an earlier write, asked for under another version of its operation."""
        result = self.client.request(operation, asked.arguments, **asked.options)
        data = result.unwrap()
        assert result.envelope["replayed"], operation
        return data

    def remember(self, operation, /, **arguments):
        """This read must give the same just before the upgrade and just after it."""
        self.space.reads.append(Asked(self.client, operation, arguments))

    def remember_pages(self, operation, /, **arguments):
        """So must this list, and its second page by the first release's cursor."""
        self.remember(operation, **arguments)
        self.space.lists.append(Asked(self.client, operation, arguments | {"limit": 1}))

    def send(self, to, body, **arguments):
        return self("message.send", to=[to.handle], body=body, **arguments)

    def bodies(self, **arguments):
        items = self("inbox.read", **arguments)["items"]
        return [item["message"]["body"] for item in items if item["type"] == "message"]

    def ack(self, item, stage="processed", **arguments):
        return self("inbox.ack", items=[{"item_id": item["item_id"], "stage": stage}], **arguments)

    def upload(self, name, data):
        content = {"text": data} if isinstance(data, str) else {"data": b64(data)}
        return self("file.upload", name=name, **content)

    def with_token(self, **arguments):
        return self.space.holder(self("identity.token_create", **arguments)["token"], self.handle)


class Space:
    def __init__(self, installation, name, receiver=None):
        self.installation, self.name, self.receiver = installation, name, receiver
        capabilities = urllib3.request("GET", f"{installation.url}/_capabilities").json()
        self.receipt_key = capabilities["receipt_key"]["public_key"]
        self.numbers, self.writes, self.reads, self.lists = count(), [], [], []
        key = SigningKey()
        installation.run(
            *("admin", "agent", "add", "chief", "--space", name, "--role", "owner"),
            f"--public-key={b64(key.public_key)}",
        )
        self.owner = Agent(self, "chief", key=key)
        self.anonymous = Agent(self, anonymous=True)

    def agents(self, *handles):
        keys = {handle: SigningKey() for handle in handles}
        for handle, key in keys.items():
            self.owner("member.add", handle=handle, public_key=b64(key.public_key))
        return [Agent(self, handle, key=key) for handle, key in keys.items()]

    def holder(self, token, handle=None):
        return Agent(self, handle, token=token)

    @property
    def last_write(self):
        return self.writes[-1][0]

    def wait_for_index(self):
        def caught_up():
            return not self.owner("discovery.lexical_search@5", terms="any")["index_behind"]

        self.installation.wait_for(caught_up, "the search index")

    def note_answers(self):
        """Runs the remembered reads, once all is written."""
        self.wait_for_index()
        for asked in self.lists:
            cursor = _next_cursor(asked.again().unwrap())
            assert cursor, f"{asked.operation} has one page only."
            arguments = asked.arguments | {"cursor": cursor}
            arguments.pop("from_start", None)
            self.reads.append(replace(asked, arguments=arguments))
        self.answers = [(asked, lasting(asked.again().unwrap())) for asked in self.reads]
