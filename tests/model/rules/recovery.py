"""Crash, Recover and AdvanceClock, and other uses of an old request id."""

from hypothesis import strategies as st

from tests.model.reference.judge import children
from tests.model.rules.base import DAY, HOUR, Base, callers, fates, indexes, pick, rule, weighted
from tests.model.rules.batches import request
from tests.model.rules.credentials import CredentialRules, bounds

# For each field, a value that is legal but different.
_CHANGES = {
    "body": lambda body: body[:9] + "?",
    "to": lambda to: ["alice", "carol"] if isinstance(to, list) else "*",
    "kind": lambda kind: kind + "s",
    "attachments": lambda files: files[1:],
    "expected_revision": lambda number: number + 1,
    "items": lambda items: items[1:],
    "mode": {
        "delta": "snapshot",
        "snapshot": "delta",
        "shared": "exclusive",
        "exclusive": "shared",
    }.get,
    "seconds": lambda seconds: seconds + 1,
    "name": lambda name: name + "2",
    "offset": lambda offset: offset + 1,
    "size": lambda size: size + 1,
}


def respelt(call):
    """P02: the same request, with keys and sets in another order and handles in another case."""
    arguments = dict(reversed(call.arguments.items()))
    if call.operation == "message.send":
        to = reversed(arguments["to"])
        arguments["to"] = [n if n.startswith("u_") else "@" + n.lstrip("@").upper() for n in to]
        arguments.setdefault("title", None)
    if call.operation == "memory.publish":
        arguments |= {name: arguments[name][::-1] for name in ("items", "delete")}
    if call.operation == "batch.atomic":
        arguments["requests"] = [request(respelt(child)) for child in children(call)]
    return call._replace(arguments=arguments)


class RetryRules(Base):
    def _as_caller(self, by, call):
        """The call's own actor, with the kind of credential that was drawn."""
        [who] = [name for name, actor in self.actors.items() if actor is call.credential.actor]
        return by._replace(who=who)

    async def _send_again(self, by, fate, call):
        if not call.operation.startswith("identity."):  # those act on their own credential
            call = call._replace(credential=self.credential(self._as_caller(by, call)))
        await self.submit(by, fate, call)

    def _repeatable(self, but=("identity.", "webhook.")):
        return [call for call in self.history.calls if not call.operation.startswith(but)]

    @rule(by=callers, fate=fates, call=indexes)
    async def retry(self, by, fate, call):
        await self._send_again(by, fate, respelt(pick(self._repeatable(but="webhook."), call)))

    @rule(flight=indexes)
    async def carry_on(self, flight):
        """P06: what began earlier commits now, in any order."""
        if self.history.staged:
            await self.history.finish_staged(pick(self.history.staged, flight))
        await self.history.commit_queued()

    @rule(server=st.sampled_from([0, 1]))
    async def crash(self, server):
        """The server that has writes in flight, if only one has."""
        busy = [bool(self.history.staged), bool(self.history.queued)]
        await self.history.crash(busy.index(True) if sum(busy) == 1 else server)

    @rule(by=callers, call=indexes)
    async def recover(self, by, call):
        """Ask what became of a write whose answer never came, and send it again."""
        call = pick(self.history.unanswered or self._repeatable(), call)
        await self.read(self._as_caller(by, call), "request.status", request_id=call.request_id)
        await self._send_again(by, "answered", respelt(call))


class RecoveryRules(CredentialRules, RetryRules):
    @rule(by=callers, call=indexes, bound=bounds)
    async def retry_with_less_authority(self, by, call, bound):
        """P14: neither a replay nor the status gives what the credential could not do now."""
        call = pick(self._repeatable(), call)
        by = self._as_caller(by, call)
        await self.new_token(by._replace(proof="token"), "answered", HOUR, bound)
        by = by._replace(proof="narrow")
        await self.read(by, "request.status", request_id=call.request_id)
        await self._send_again(by, "answered", call)

    @rule(
        by=callers,
        operation=st.sampled_from(["message", "memory", "transfer", "lease", ""]),
        call=indexes,
    )
    async def change_under_an_old_id(self, by, operation, call):
        """P03: each field in turn."""
        calls = [each for each in self._repeatable() if each.operation.startswith(operation)]
        call = pick(calls or self._repeatable(), call)
        for name in [name for name in call.arguments if name in _CHANGES]:
            changed = call.arguments | {name: _CHANGES[name](call.arguments[name])}
            await self._send_again(by, "answered", call._replace(arguments=changed))

    @rule(by=callers, call=indexes)
    async def borrow_an_id(self, by, call):
        """P01, P03: an id is its subject's alone, and for one operation."""
        request_id = pick(self._repeatable(), call).request_id
        await self.read(by, "request.status", request_id=request_id)
        send = self.call(by, "message.send", to=["alice"], body="borrowed")
        await self.submit(by, "answered", send._replace(request_id=request_id))

    @rule(seconds=weighted({59: 1, 60: 1, HOUR: 3, DAY: 2}), clean_up=st.booleans())
    async def advance_clock(self, seconds, clean_up):
        self.cluster.clock.advance(seconds)
        if clean_up:
            await self.tidy()
