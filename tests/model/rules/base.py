"""What all rules share: the cast, who calls by which way, and the end of a history."""

import asyncio
import os
from datetime import timedelta
from functools import wraps
from typing import NamedTuple

from hypothesis import stateful
from hypothesis import strategies as st
from nacl.signing import SigningKey

from tests.model import checks
from tests.model.encoding import b64
from tests.model.history import FAULTS, History
from tests.model.reference.judge import clean_up
from tests.model.reference.state import Call, Ceiling, Credential
from tests.model.wire import TRANSPORTS

HOUR, DAY = 3600, 24 * 3600
# Two spaces, with the same handles in both.
CAST = {"alice": 0, "bob": 0, "carol": 0, "other alice": 1, "other bob": 1}
UNKNOWN_ID = "r_" + "0" * 32
_STEP_SECONDS = 60  # only ends a hang


def weighted(weights):
    """Failures shrink towards the first value."""
    return st.sampled_from([value for value, weight in weights.items() for _ in range(weight)])


def rarely(*faults):
    return weighted({None: 4 * len(faults)} | dict.fromkeys(faults, 1))


def pick(values, index, default=None):
    values = list(values)
    return values[-1 - index % len(values)] if values else default


class By(NamedTuple):
    who: str = "alice"
    proof: str = "token"
    transport: str = "rest"
    server: int = 0


def _fitting(by):
    """Only a key can prove a write by path GET."""
    return by._replace(proof="key") if by[1:3] == ("token", "path_packet") else by


indexes = weighted({0: 4, 1: 2, 2: 1, 3: 1, 5: 1, 8: 1})
callers = st.builds(
    By,
    who=weighted({"alice": 6, "bob": 6, "carol": 1, "other alice": 1, "other bob": 1}),
    proof=weighted({"token": 10, "key": 5, "narrow": 3, "ended": 1}),
    transport=st.sampled_from(TRANSPORTS),
    server=st.sampled_from([0, 1]),
).map(_fitting)
fates = weighted(
    {"answered": 20, "held": 3, "held_longer": 3, "duplicates": 2, "held_duplicates": 2}
    | {fate: 1 if "crash" in fate else 2 for fate in FAULTS}
)


def rule(**strategies):
    """A Hypothesis rule from a coroutine. What it wrote is read back afterwards."""

    def declare(command):
        @wraps(command)
        def step(self, **arguments):
            self.history.reached[command.__name__] += 1
            self.run(command(self, **arguments))

        return stateful.rule(**strategies)(step)

    return declare


class Base(stateful.RuleBasedStateMachine):
    # For each actor: the number of its space, and how else it is added.
    cast = tuple((who, space, {}) for who, space in CAST.items())

    def __init__(self, runner, cluster, reached):
        super().__init__()
        self._runner, self._broken = runner, False
        self.cluster, self.history = cluster, History(cluster, reached)
        self.world, self.actors = self.history.world, {}
        self.run(self.set_up())

    def run(self, command):
        async def step():
            async with asyncio.timeout(_STEP_SECONDS):
                await command
                await self.history.look()

        try:
            self._runner.run(step())
        except BaseException:
            self._broken = True
            raise

    async def set_up(self):
        """Each family adds what its rules start from."""
        spaces = [f"s{os.urandom(6).hex()}" for _ in range(2)]
        for name in spaces:
            await self.cluster.root("root.space_add", name=name)
        for who, space, standing in self.cast:
            key, handle = SigningKey.generate(), who.split()[-1]
            added = await self.cluster.root(
                "root.agent_add",
                space=spaces[space],
                handle=handle,
                public_key=b64(bytes(key.verify_key)),
                **standing,
            )
            actor = self.actors[who] = self.world.add_actor(spaces[space], handle, added["subject"])
            actor.owns_space, actor.person = standing.get("role") == "owner", "person" in standing
            actor.auditor = await self.root_token(actor, 3650 * DAY)
            actor.credentials.append(Credential(actor, added["key_id"], key=key))

    async def root_token(self, actor, seconds):
        issued = await self.cluster.root(
            "root.token_add", space=actor.space, subject=actor.id, ttl_seconds=seconds
        )
        end = self.world.clock() + timedelta(seconds=seconds)
        return Credential(actor, issued["credential_id"], issued["token"], expires_at=end)

    def credential(self, by):
        """The caller's newest of the kind asked for, or else one that can do everything."""

        def kind(credential):
            if not credential.alive(self.world.clock()):
                return "ended"
            if credential.ceiling != Ceiling():
                return "narrow"
            return "key" if credential.key else "token"

        actor = self.actors[by.who]
        usable = [each for each in actor.credentials if each.key or each.token]
        return pick([each for each in usable if kind(each) == by.proof], 0, actor.auditor)

    def call(self, by, operation, /, **arguments):
        arguments = {name: value for name, value in arguments.items() if value is not None}
        return Call(self.credential(by), operation, arguments, f"q{len(self.history.calls)}")

    async def submit(self, by, fate, call):
        await self.history.write(call, by.server, by.transport, fate)

    async def write(self, by, fate, operation, /, **arguments):
        await self.submit(by, fate, self.call(by, operation, **arguments))

    async def compete(self, first, second, in_one_transaction):
        """Two pairs of a caller and its write: on two servers, or in one transaction."""
        (by, call), (rival, other) = first, second
        other = other._replace(request_id=call.request_id + "b")
        if not in_one_transaction:
            await self.history.race(call, other, by.server, by.transport)
            return
        await self.submit(by, "held", call)
        await self.submit(rival, "held", other)
        await self.history.commit_queued()

    async def read(self, by, operation, /, **arguments):
        call = self.call(by, operation, **arguments)
        return await self.history.read(*call[:3], by.server, by.transport)

    def resource(self, by, kind, index, foreign=False):
        """The id of one that the caller can see. If `foreign`, of one that it cannot."""
        actor = self.actors[by.who]
        ids = [each.id for each in self.world.all(kind) if bool(each.access(actor)) != foreign]
        return pick(ids, index, UNKNOWN_ID)

    async def tidy(self):
        await self.cluster.clean_up()
        clean_up(self.world)

    async def catch_up(self):
        """P18: once faults stop, retries and paging reach all that was committed."""
        history = self.history
        await history.finish_all()
        for call in history.unanswered:
            if not call.operation.startswith("identity."):
                await history.write(call._replace(credential=call.credential.actor.auditor))
        await history.look()
        self.cluster.clock.advance(2 * DAY)  # P13: all staging expires, and published bytes stay
        await self.tidy()
        for call in history.unanswered:
            await checks.check_status(history, call, 1)
        await checks.check_everything(history, 1)
        history.reached["catch_up"] += 1

    async def _reset(self):
        for server in (0, 1):
            await self.history.crash(server)

    def teardown(self):
        try:
            if not self._broken:
                self.run(self.catch_up())
        finally:
            if self._broken:  # so that the next history finds nothing stalled
                self._runner.run(self._reset())
