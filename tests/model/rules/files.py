"""Prepare, Put and Seal."""

from hypothesis import strategies as st

from tests.model.encoding import b64, digest
from tests.model.reference.judge import FILE_BYTES
from tests.model.reference.state import File
from tests.model.rules.base import (
    HOUR,
    Base,
    By,
    callers,
    fates,
    indexes,
    pick,
    rarely,
    rule,
    weighted,
)

_BYTES = b"\x00\xffab\r\nyz"
_PART = 2
# More often than other writes, these wait between their blobs and their commit.
blob_fates = fates | st.sampled_from(["held", "held_longer"])


class FileRules(Base):
    async def set_up(self):
        await super().set_up()
        for by in (By("alice"), By("bob")):
            await self._upload(by, "answered", _BYTES)
            await self._open(by, "answered", 2 * _PART)

    async def _upload(self, by, fate, data, claimed=None):
        file = {"name": "file", "data": b64(data), "digest": digest(claimed or data)}
        await self.write(by, fate, "file.upload", **file)

    async def _transfer(self, by, index, foreign=False):
        """Index 0 means one that is open, so a new one if need be."""

        def picked():
            uploads, actor = list(self.world.uploads.values()), self.actors[by.who]
            return pick([u for u in uploads if (u.actor is actor) != foreign] or uploads, index)

        closed = picked().file or picked().expires_at <= self.world.clock()
        if index == 0 and closed:
            await self._open(by, "answered", 2 * _PART)
        return picked()

    async def _open(self, by, fate, size):
        await self.write(by, fate, "transfer.open", direction="upload", size=size)

    async def _put(self, by, fate, upload, offset, data, claimed=None):
        part = {"offset": offset, "data": b64(data), "digest": digest(claimed or data)}
        await self.write(by, fate, "transfer.part_put", transfer_id=upload.id, **part)

    @rule(
        by=callers,
        fate=blob_fates | st.just("duplicates"),
        size=st.sampled_from([3, 1, 8]),
        claimed=rarely(b"other"),
    )
    async def upload(self, by, fate, size, claimed=None):
        await self._upload(by, fate, _BYTES[-size:], claimed)

    @rule(by=callers, fate=fates, size=weighted({2: 3, 4: 3, 0: 1, 1: 1, FILE_BYTES + 1: 1}))
    async def prepare(self, by, fate, size):
        await self._open(by, fate, size)

    @rule(
        by=callers,
        fate=blob_fates,
        upload=indexes,
        offset=weighted({0: 5, 2: 4, 1: 1, 4: 1}),
        flaw=weighted({None: 6, "other bytes": 2, "wrong digest": 1, "foreign": 1}),
    )
    async def put(self, by, fate, upload, offset, flaw=None):
        data = b"!!" if flaw == "other bytes" else _BYTES[offset : offset + _PART]
        transfer = await self._transfer(by, upload, flaw == "foreign")
        await self._put(by, fate, transfer, offset, data, flaw == "wrong digest" and b"other")
        await self.read(by, "transfer.status", transfer_id=transfer.id)

    @rule(
        by=callers,
        fate=blob_fates,
        upload=indexes,
        flaw=weighted({None: 5, "incomplete": 2, "wrong digest": 2, "wrong size": 1}),
    )
    async def seal(self, by, fate, upload, flaw=None):
        """Send what is missing, last part first, and seal."""
        transfer = await self._transfer(by, upload)
        offsets = range(0, transfer.size, _PART)
        for offset in reversed(offsets) if flaw != "incomplete" else ():
            if offset not in transfer.parts:
                data = _BYTES[: transfer.size][offset : offset + _PART]
                await self._put(by, "answered", transfer, offset, data)
        whole = b"".join(transfer.parts.get(offset, b"") for offset in offsets)
        await self.write(
            by,
            fate,
            "transfer.seal",
            transfer_id=transfer.id,
            final_size=transfer.size + (flaw == "wrong size"),
            final_digest=digest(b"other" if flaw == "wrong digest" else whole),
        )

    @rule(
        by=callers,
        fate=st.sampled_from(["held", "held_longer", "rolled_back"]),
        same_bytes=st.booleans(),
        wait=st.sampled_from([0, HOUR]),
    )
    async def put_late(self, by, fate, same_bytes, wait):
        """P13: a part is overtaken by another for its range, by the seal and by clean-up."""
        await self._open(by, "answered", _PART)
        transfer, data = await self._transfer(by, 0), _BYTES[:_PART]
        await self._put(by, fate, transfer, 0, data if same_bytes else b"!!")
        late = self.history.calls[-1]
        await self._put(by, "answered", transfer, 0, data)
        whole = {"final_size": _PART, "final_digest": digest(data)}
        await self.write(by, "answered", "transfer.seal", transfer_id=transfer.id, **whole)
        self.cluster.clock.advance(wait)
        await self.tidy()
        await self.history.finish_all()
        await self.submit(by, "answered", late)

    @rule(by=callers, file=indexes, foreign=st.booleans())
    async def read_file(self, by, file, foreign=False):
        await self.read(by, "file.read", id=self.resource(by, File, file, foreign))
