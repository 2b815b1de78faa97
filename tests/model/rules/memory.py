"""PublishSnapshot and PublishDelta, and sharing."""

from hypothesis import strategies as st

from tests.model.reference.state import Collection, File
from tests.model.rules.base import Base, By, callers, fates, indexes, rarely, rule, weighted

paths = st.sampled_from(["a.md", "b.md", "notes/記.md"])
contents = st.dictionaries(paths, weighted({"one": 3, "two": 2, "": 1, "a file": 1}), max_size=3)
# How far behind the newest revision the writer is.
lags = weighted({0: 8, 1: 2, -1: 1})
flaws = rarely("foreign", "path twice", "foreign file")


class MemoryRules(Base):
    async def set_up(self):
        await super().set_up()
        for by in (By("other alice"), By("bob"), By("alice")):
            await self.write(by, "answered", "memory.create", name="notes")
            await self.submit(by, "answered", self._publication(by, "delta", 0, {"a.md": "one"}))
        id = self.resource(by, Collection, 0)
        for to, access in [("bob", "write"), ("carol", "read")]:
            await self.write(by, "answered", "grant.set", id=id, to=to, access=access)

    def _publication(self, by, mode, collection, items, delete=(), lag=0, flaw=None):
        id = self.resource(by, Collection, collection, flaw == "foreign")
        head = self.world.resources[id].head if id in self.world.resources else 0
        listed = [
            {"path": path, "file": self.resource(by, File, 0)}
            if text == "a file"
            else {"path": path, "text": text}
            for path, text in items.items()
        ]
        if flaw == "path twice":
            listed += [{"path": "c.md", "text": text} for text in "xy"]
        elif flaw == "foreign file":
            listed.append({"path": "c.md", "file": self.resource(by, File, 0, foreign=True)})
        return self.call(
            by,
            "memory.publish",
            collection=id,
            expected_revision=max(0, head - lag),
            mode=mode,
            items=listed,
            delete=list(delete),
        )

    @rule(by=callers, fate=fates, collection=indexes, items=contents, lag=lags, flaw=flaws)
    async def publish_snapshot(self, by, fate, collection, items, lag=0, flaw=None):
        call = self._publication(by, "snapshot", collection, items, (), lag, flaw)
        await self.submit(by, fate, call)

    @rule(
        by=callers,
        fate=fates,
        collection=indexes,
        items=contents,
        delete=st.lists(paths, max_size=2),
        lag=lags,
        flaw=flaws,
    )
    async def publish_delta(self, by, fate, collection, items, delete=(), lag=0, flaw=None):
        call = self._publication(by, "delta", collection, items, delete, lag, flaw)
        await self.submit(by, fate, call)

    @rule(by=callers, rival=callers, items=contents, in_one_transaction=st.booleans())
    async def race_on_a_revision(self, by, rival, items, in_one_transaction):
        """P10: two writers start from the newest revision of one collection."""
        first = self._publication(by, "delta", 0, {"b.md": f"won {len(self.history.calls)}"})
        arguments = self._publication(by, "snapshot", 0, items).arguments
        second = first._replace(credential=self.credential(rival), arguments=arguments)
        await self.compete((by, first), (rival, second), in_one_transaction)

    @rule(
        by=callers,
        collection=indexes,
        revision=st.sampled_from([None, 0, 1, 2, 4]),
        tombstones=st.booleans(),
        foreign=rarely(True),
    )
    async def read_memory(self, by, collection, revision=None, tombstones=False, foreign=None):
        id = self.resource(by, Collection, collection, bool(foreign))
        options = {"revision": revision, "include_tombstones": tombstones, "limit": 1}
        await self.read(by, "memory.read", collection=id, **options)

    @rule(
        by=callers,
        fate=fates,
        collection=indexes,
        to=weighted({"bob": 3, "alice": 2, "carol": 1, "*": 1}),
        access=st.sampled_from(["none", "read", "write"]),
    )
    async def share(self, by, fate, collection, to, access):
        id = self.resource(by, Collection, collection)
        await self.write(by, fate, "grant.set", id=id, to=to, access=access)
