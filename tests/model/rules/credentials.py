"""Rotate and Revoke."""

from hypothesis import strategies as st
from nacl.signing import SigningKey

from tests.model.encoding import b64, sign
from tests.model.reference.state import Collection
from tests.model.rules.base import DAY, HOUR, Base, By, callers, fates, indexes, pick, rule

_READER = ["inbox.*", "message.get", "memory.read", "request.status"]
bounds = st.sampled_from(["reader", "consumer", "collection"])


class CredentialRules(Base):
    async def set_up(self):
        await super().set_up()
        await self.new_token(By("alice", "key"), "answered", 2 * DAY, None)
        await self.new_token(By("bob", "key"), "answered", 2 * DAY, "consumer")

    async def new_token(self, by, fate, seconds, bound):
        ceiling = {
            None: {},
            "reader": {"operations": _READER},
            "consumer": {"consumers": ["work"]},
            "collection": {"resources": [self.resource(by, Collection, 0)]},
        }[bound]
        await self.write(by, fate, "identity.token_create", ttl_seconds=seconds, ceiling=ceiling)

    async def _expendable(self, by):
        """The caller's credential. In place of the one that the checks use, a new token."""
        actor = self.actors[by.who]
        if self.credential(by) is not actor.auditor:
            return self.credential(by)
        actor.credentials.append(await self.root_token(actor, 2 * DAY))
        return actor.credentials[-1]

    @rule(
        by=callers,
        fate=fates,
        seconds=st.sampled_from([DAY, HOUR, 60]),
        bound=st.none() | bounds,
    )
    async def issue(self, by, fate, seconds, bound):
        await self.new_token(by, fate, seconds, bound)

    @rule(by=callers, fate=fates, keep_derived=st.booleans())
    async def rotate(self, by, fate, keep_derived):
        old, operation, arguments = await self._expendable(by), "identity.token_rotate", {}
        if old.key:
            key = SigningKey.generate()
            public = b64(bytes(key.verify_key))
            self.world.private_keys[public] = key
            proof = sign(key, "possession", {"public_key": public, "subject": old.actor.id})
            operation, arguments = (
                "identity.key_rotate",
                {"public_key": public, "possession": proof},
            )
        call = self.call(by, operation, keep_derived=keep_derived, **arguments)
        await self.submit(by, fate, call._replace(credential=old))

    @rule(by=callers, fate=fates, credential=indexes)
    async def revoke(self, by, fate, credential):
        target = pick(self.actors[by.who].credentials, credential)
        await self.write(by, fate, "identity.revoke", credential_id=target.id)

    @rule(by=callers, in_one_transaction=st.booleans())
    async def revoke_under_a_write(self, by, in_one_transaction):
        """P14: the send is past its proof, and its credential ends before it runs."""
        credential = await self._expendable(by._replace(proof="token"))
        send = self.call(by, "message.send", to=["bob"], body="late")._replace(
            credential=credential
        )
        end = send._replace(
            operation="identity.revoke",
            arguments={"credential_id": credential.id},
            request_id=send.request_id + "b",
        )
        for fate, call in (
            [("held", end), ("held", send)]
            if in_one_transaction
            else [("held", send), ("answered", end)]
        ):
            await self.submit(by, fate, call)
        await self.history.commit_queued()
