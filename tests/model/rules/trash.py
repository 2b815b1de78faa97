"""Deleting, restoring and withdrawing, in a space whose quotas are soon full."""

from hypothesis import strategies as st

from restante.resolvers.quotas.counting import recount as count_again
from tests.model.encoding import b64, digest
from tests.model.reference.quotas import recount, total
from tests.model.reference.state import Collection, File, Message, Topic
from tests.model.reference.trash import TRASH, remove_due
from tests.model.rules.base import (
    UNKNOWN_ID,
    Base,
    By,
    callers,
    fates,
    indexes,
    pick,
    rule,
    weighted,
)
from tests.model.rules.team import OWNER, anyone, timer_fates

_QUOTAS = {"alice": 90, "bob": 60, None: 200}
_MAKERS = {Collection: "memory.create", Topic: "content.topic_create"}

kinds = st.sampled_from([Collection, File, Topic])
names = st.sampled_from("ab")
sizes = st.sampled_from([1, 20, 60])


class TrashRules(Base):
    cast = (*Base.cast, ("olga", 0, {"role": "owner"}))

    async def set_up(self):
        await super().set_up()
        space = self.actors["alice"].space
        for who, size in _QUOTAS.items():
            await self.cluster.root("root.quota_set", space=space, subject=who, bytes=size)
            self.world.quotas[self.actors[who] if who else space] = size
        for kind in (Collection, Topic, File):
            await self._add(By(), "answered", kind, "a")
        shared = {"id": self.resource(By(), Collection, 0), "to": "bob", "access": "write"}
        await self.write(By(), "answered", "grant.set", **shared)
        await self.write(By("bob"), "answered", "discussion.follow", id=self._any(Topic))

    def _any(self, kind, index=0):
        """Deleted or not, and whoever's it is."""
        return pick([each.id for each in self.world.all(kind)], index, UNKNOWN_ID)

    def _storing(self, by, kind, size, index=0):
        text = f"{len(self.history.calls):03}".ljust(size, "x")[:size]  # no text extends another
        id = self._any(kind, index)
        if kind is Collection:
            items, head = [{"path": f"{text[:3]}.md", "text": text}], self.world.resources[id].head
            delta = {"mode": "delta", "expected_revision": head, "items": items, "delete": []}
            return self.call(by, "memory.publish", collection=id, **delta)
        if kind is Topic:
            return self.call(by, "content.post_create", parent=id, body=text)
        if kind is Message:
            return self.call(by, "message.send", to=["alice", "bob"], body=text)
        data = text.encode()
        return self.call(by, "file.upload", name="file", data=b64(data), digest=digest(data))

    async def _add(self, by, fate, kind, name, parent=None):
        if kind is File:
            await self.submit(by, fate, self._storing(by, File, 20))
        else:
            more = {"visibility": "members", "parent": parent} if kind is Topic else {}
            await self.write(by, fate, _MAKERS[kind], name=name, **more)

    async def _look_at(self, by, kind, id):
        if kind is Collection:
            await self.read(by, "memory.read", collection=id, limit=9)
        elif kind is Topic:
            await self.read(by, "content.posts", id=id, limit=9)
        else:
            await self.read(by, "file.read", id=id)
        await self.read(by, "content.trash", limit=200)

    async def _remove_and_count(self, server=0, fate="answered"):
        await self.history.finish_all()
        await self.history.run_timer(server, fate)
        remove_due(self.world)
        await count_again(self.cluster.nodes[server].server.executor)
        recount(self.world)
        await self.read(OWNER, "space.usage")

    async def catch_up(self):
        await self._remove_and_count()
        await super().catch_up()

    @rule(by=callers, fate=fates, kind=kinds, name=names, inside=st.booleans())
    async def add(self, by, fate, kind, name, inside):
        await self._add(by, fate, kind, name, self._any(Topic) if inside else None)

    @rule(by=callers, fate=fates, kind=kinds | st.just(Message), size=sizes, index=indexes)
    async def store(self, by, fate, kind, size, index):
        await self.submit(by, fate, self._storing(by, kind, size, index))

    @rule(by=callers, in_one_transaction=st.booleans())
    async def race_for_room(self, by, in_one_transaction):
        """Bob's quota has room for one of two messages."""
        await self.history.finish_all()
        bob, room = by._replace(who="bob"), total(self.world.charges, self.actors["bob"]) + 1
        await self.write(OWNER, "answered", "member.set_quota", subject="bob", bytes=room)
        await self.compete(*[(bob, self._storing(bob, Message, 1))] * 2, in_one_transaction)
        await self.write(OWNER, "answered", "member.set_quota", subject="bob", bytes=room + 40)

    @rule(by=anyone, fate=fates, kind=kinds, index=indexes, name=names)
    async def rename(self, by, fate, kind, index, name):
        await self.write(by, fate, "content.move", id=self._any(kind, index), name=name)

    @rule(
        by=anyone,
        fate=fates,
        kind=kinds,
        index=indexes,
        writer=callers,
        then=weighted({"restore": 3, "remove": 2, None: 1}),
        name=st.none() | names,
    )
    async def delete(self, by, fate, kind, index, writer, then, name):
        """Somebody tries first, and then Alice does, while another writes."""
        id, alice = self._any(kind, index), by._replace(who="alice")
        await self.submit(By("bob"), "answered", self._storing(By("bob"), kind, 1, index))
        await self.write(by, fate, "content.delete", id=id)
        await self.write(alice, fate, "content.delete", id=id)
        await self.submit(writer, fate, self._storing(writer, kind, 1, index))
        await self._look_at(writer, kind, id)
        await self.history.look()
        for each in (by, alice) if then else ():
            if then == "restore":
                await self.write(each, fate, "content.undelete", id=id, name=name)
            else:
                await self.write(each, fate, "content.delete", id=id, forever=True)
        await self._look_at(alice, kind, id)

    @rule(by=callers, fate=fates, index=indexes, claimed=st.booleans())
    async def withdraw(self, by, fate, index, claimed):
        await self.submit(by, "answered", self._storing(by, Message, 20))
        if claimed:
            await self.write(By("bob"), "answered", "inbox.ack", **await self._receipt())
        await self.write(by, fate, "message.withdraw", id=self._any(Message, index))
        await self.read(By("bob"), "inbox.pending", consumer="default")

    async def _receipt(self):
        page = await self.read(By("bob"), "inbox.read", consumer="default", limit=200, pending=True)
        items = [{"item_id": each["item_id"], "stage": "received"} for each in page["items"][-1:]]
        return {"consumer": "default", "items": items}

    @rule(
        by=anyone,
        fate=fates,
        who=st.sampled_from(["alice", "bob"]),
        size=st.sampled_from([50, 300]),
    )
    async def change_quota(self, by, fate, who, size):
        if self.actors[by.who].space == self.actors[who].space:
            await self.write(by, fate, "member.set_quota", subject=who, bytes=size)
        await self.write(OWNER, "answered", "member.set_quota", subject=who, bytes=size)

    @rule(server=st.sampled_from([0, 1]), fate=timer_fates, seconds=st.sampled_from([0, -1, 1]))
    async def pass_time(self, server, fate, seconds):
        """None, or to just before or just after the end of what was deleted last."""
        await self.history.finish_all()
        self.cluster.clock.advance(seconds and TRASH.total_seconds() + min(seconds, 0))
        await self._remove_and_count(server, fate)
