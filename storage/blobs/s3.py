"""Blobs in an S3 bucket."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import math
import time
import uuid
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import datetime
from io import BytesIO
from typing import TYPE_CHECKING, Any, TypeVar

import aioboto3
import aiohttp
from aiobotocore.config import AioConfig
from botocore.exceptions import BotoCoreError, ClientError
from botocore.handlers import add_expect_header

from restante.storage.blobs.store import (
    BlobEntry,
    BlobExists,
    BlobNotFound,
    BlobStore,
    BlobStoreUnavailable,
    StoredBlob,
    blocks_of,
    check_prefix,
    check_range,
    checked_key,
)

if TYPE_CHECKING:
    from types_aiobotocore_s3 import S3Client
    from types_aiobotocore_s3.type_defs import CompletedPartTypeDef

T = TypeVar("T")

PART_SIZE = 8 << 20  # S3 takes 10,000 parts, so a blob ends at 78 GiB.
PARTS_IN_FLIGHT = 3
SHARED_PARTS_IN_FLIGHT = 6  # Beyond this many in all, each put sends one part at a time.
READ_SIZE = 1 << 20
HASH_INLINE_BYTES = 16 << 10  # Quicker than the trip to a thread.
DEADLINE_SECONDS = 60.0  # How long a call, with its retries, may go without moving a byte.
HEALTH_SECONDS = 5.0
PROBE_EVERY_SECONDS = 30.0  # Anyone may ask for health, and providers charge for each write.
WRITER = "writer"  # Metadata that tells our own retried put from someone else's.
_NO_BUCKET = ("404", "NoSuchBucket")
_UNKNOWN_HEADER = ("NotImplemented", "501", "InvalidArgument", "InvalidRequest")

_CONFIG = AioConfig(
    connect_timeout=5,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=512,  # A slow download holds one for as long as it lasts.
    # Botocore would hash bodies on the event loop. The signed Content-MD5 guards them instead.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
    s3={"payload_signing_enabled": False},
)


class _Refusal(BlobStoreUnavailable):
    """An error answer from S3. It is an outage unless the caller knows its code."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class _Body(BytesIO):
    """An upload's bytes. The HTTP client reads on as the network takes them, which is progress."""

    on_progress: Callable[[], object] = staticmethod(lambda: None)

    def read(self, size: int | None = -1, /) -> bytes:
        self.on_progress()
        return super().read(size)


@asynccontextmanager
async def open_s3(endpoint: str, bucket: str) -> AsyncIterator[S3BlobStore]:
    async with AsyncExitStack() as stack:
        try:
            client = await stack.enter_async_context(
                aioboto3.Session().client("s3", endpoint_url=endpoint, config=_CONFIG)
            )
        except (BotoCoreError, ValueError) as error:
            raise BlobStoreUnavailable(_explain(bucket, error)) from error
        # "Expect: 100-continue" costs a round trip, and hangs behind a proxy that ignores it.
        client.meta.events.unregister("before-call.s3", add_expect_header)
        yield S3BlobStore(client, bucket)


class S3BlobStore(BlobStore):
    def __init__(self, client: S3Client, bucket: str) -> None:
        self._s3 = client
        self._bucket = bucket
        self.place = f"{client.meta.endpoint_url.rstrip('/')}/{bucket}"
        self._takes_conditions = True
        self._parts_in_flight = 0
        self._probed_at = -math.inf

    async def is_present(self) -> bool:
        try:
            await self._require_bucket()
        except _Refusal as refusal:
            if refusal.code not in _NO_BUCKET:
                raise
            return False
        return True

    async def create(self) -> None:
        if await self.is_present():
            return
        place: dict[str, Any] = {}
        if (region := self._s3.meta.region_name) not in ("us-east-1", "aws-global"):
            place["CreateBucketConfiguration"] = {"LocationConstraint": region}
        try:
            await self._call(self._s3.create_bucket(Bucket=self._bucket, **place))
        except _Refusal as refusal:
            if not refusal.code.startswith(("BucketAlready", "OperationAborted")):
                raise
            await self._require_bucket()  # Another server was quicker, or the name is taken.

    async def read_label(self, name: str) -> bytes | None:
        try:
            answer = await self._call(self._s3.get_object(Bucket=self._bucket, Key=f".{name}"))
        except _Refusal as refusal:
            if refusal.code not in ("NoSuchKey", *_NO_BUCKET):
                raise
            return None
        async with answer["Body"]:
            return await self._call(answer["Body"].read())

    async def write_label(self, name: str, value: bytes) -> None:
        await self._call(
            self._s3.put_object(
                Bucket=self._bucket, Key=f".{name}", Body=value, ContentMD5=_content_md5(value)
            )
        )

    async def put(self, key: str, chunks: AsyncIterable[bytes]) -> StoredBlob:
        target = self._at(key)
        parts = blocks_of(PART_SIZE, chunks)
        part = await anext(parts, b"")
        if len(part) < PART_SIZE:
            return await self.put_bytes(key, part)
        writer = uuid.uuid4().hex
        upload = await self._call(
            self._s3.create_multipart_upload(**target, Metadata={WRITER: writer})
        )
        target["UploadId"] = upload["UploadId"]
        sha256, size = hashlib.sha256(), 0
        sending: deque[asyncio.Task[CompletedPartTypeDef]] = deque()
        sent: list[CompletedPartTypeDef] = []
        completed = False
        try:
            while part:
                number = len(sent) + len(sending) + 1
                sending.append(asyncio.create_task(self._put_part(target, number, part)))
                await asyncio.to_thread(sha256.update, part)
                size += len(part)
                while sending and (
                    len(sending) == PARTS_IN_FLIGHT
                    or self._parts_in_flight > SHARED_PARTS_IN_FLIGHT
                ):
                    sent.append(await sending.popleft())
                part = await anext(parts, b"")
            sent += await asyncio.gather(*sending)

            async def complete(**condition: Any) -> None:
                await self._call(
                    self._s3.complete_multipart_upload(
                        **target, MultipartUpload={"Parts": sent}, **condition
                    )
                )

            await self._create(key, writer, complete)
            completed = True
        finally:
            if not completed:
                for task in sending:
                    task.cancel()
                await asyncio.gather(*sending, return_exceptions=True)
                with suppress(BlobStoreUnavailable):  # Left for discard_unfinished.
                    await self._call(self._s3.abort_multipart_upload(**target), HEALTH_SECONDS)
        return StoredBlob(size, sha256.hexdigest())

    async def put_bytes(self, key: str, data: bytes) -> StoredBlob:
        return await self._put_object(checked_key(key), data)

    async def _put_object(self, key: str, data: bytes) -> StoredBlob:
        def digests() -> tuple[str, str]:
            return _content_md5(data), hashlib.sha256(data).hexdigest()

        target: dict[str, Any] = {"Bucket": self._bucket, "Key": key}
        writer = uuid.uuid4().hex
        small = len(data) <= HASH_INLINE_BYTES
        md5, sha256 = digests() if small else await asyncio.to_thread(digests)

        async def send(**condition: Any) -> None:
            body = _Body(data)
            request = self._s3.put_object(
                **target, Body=body, ContentMD5=md5, Metadata={WRITER: writer}, **condition
            )
            await self._call(request, sending=body)

        await self._create(key, writer, send)
        return StoredBlob(len(data), sha256)

    async def get(
        self, key: str, start: int = 0, length: int | None = None
    ) -> AsyncGenerator[bytes]:
        check_range(start, length)
        target = self._at(key)
        if length == 0:  # HTTP has no way to write an empty range.
            await self.size(key)
            return
        if start or length:
            target["Range"] = f"bytes={start}-{'' if length is None else start + length - 1}"
        try:
            body = (await self._call(self._s3.get_object(**target)))["Body"]
        except _Refusal as refusal:
            if refusal.code == "NoSuchKey":
                raise BlobNotFound(key) from None
            if refusal.code in ("InvalidRange", "416"):
                return
            raise
        async with body:
            while chunk := await self._call(body.read(READ_SIZE)):
                yield chunk

    async def size(self, key: str) -> int:
        try:
            return (await self._call(self._s3.head_object(**self._at(key))))["ContentLength"]
        except _Refusal as refusal:
            if refusal.code not in ("404", "NoSuchKey"):
                raise
        await self._require_bucket()  # A missing bucket gives the same bare 404.
        raise BlobNotFound(key)

    async def delete(self, key: str) -> None:
        await self._call(self._s3.delete_object(**self._at(key)))

    async def erase(self, key: str) -> None:
        target = self._at(key)
        if not (await self._call(self._s3.delete_object(**target))).get("DeleteMarker"):
            return
        listing = await self._call(self._s3.list_object_versions(Bucket=self._bucket, Prefix=key))
        for version in [*listing.get("Versions", ()), *listing.get("DeleteMarkers", ())]:
            if version["Key"] == key:
                await self._call(self._s3.delete_object(**target, VersionId=version["VersionId"]))

    async def list_blobs(self, prefix: str = "") -> AsyncGenerator[BlobEntry]:
        check_prefix(prefix)
        paginator = self._s3.get_paginator("list_objects_v2")
        pages = aiter(paginator.paginate(Bucket=self._bucket, Prefix=prefix))
        while page := await self._call(anext(pages, None)):
            for item in page.get("Contents", ()):
                # Some stores list folders too. Labels and probes start with a dot.
                if not item["Key"].endswith("/") and not item["Key"].startswith("."):
                    yield BlobEntry(item["Key"], item["Size"], item["LastModified"])

    async def discard_unfinished(self, before: datetime) -> int:
        paginator = self._s3.get_paginator("list_multipart_uploads")
        pages = aiter(paginator.paginate(Bucket=self._bucket))
        count = 0
        while page := await self._call(anext(pages, None)):
            for upload in page.get("Uploads", ()):
                target: dict[str, Any] = {"Bucket": self._bucket, "Key": upload["Key"]}
                target["UploadId"] = upload["UploadId"]
                try:
                    began = upload.get("Initiated") or await self._first_part_time(target)
                    if began and began < before:
                        await self._call(self._s3.abort_multipart_upload(**target))
                        count += 1
                except _Refusal as refusal:
                    if refusal.code != "NoSuchUpload":
                        raise
        return count

    async def _first_part_time(self, target: dict[str, Any]) -> datetime | None:
        """SeaweedFS does not say when an upload began."""
        parts = (await self._call(self._s3.list_parts(**target))).get("Parts", ())
        return min((part["LastModified"] for part in parts), default=None)

    async def check_health(self) -> None:
        await self._require_bucket()
        if time.monotonic() - self._probed_at > PROBE_EVERY_SECONDS:
            key = f".probe-{uuid.uuid4().hex}"
            await self._put_object(key, b"\0")
            await self._call(self._s3.delete_object(Bucket=self._bucket, Key=key))
            self._probed_at = time.monotonic()

    async def _require_bucket(self) -> None:
        await self._call(self._s3.head_bucket(Bucket=self._bucket), HEALTH_SECONDS)

    def _at(self, key: str) -> dict[str, Any]:
        return {"Bucket": self._bucket, "Key": checked_key(key)}

    async def _put_part(
        self, target: dict[str, Any], number: int, part: bytes
    ) -> CompletedPartTypeDef:
        self._parts_in_flight += 1
        try:
            md5, body = await asyncio.to_thread(_content_md5, part), _Body(part)
            request = self._s3.upload_part(**target, PartNumber=number, Body=body, ContentMD5=md5)
            answer = await self._call(request, sending=body)
        finally:
            self._parts_in_flight -= 1
        return {"PartNumber": number, "ETag": answer["ETag"]}

    async def _create(self, key: str, writer: str, write: Callable[..., Awaitable[None]]) -> None:
        """Make a create-only write. When an answer is lost, the retry meets our own blob."""
        try:
            await self._write_if_absent(key, write)
        except _Refusal as refusal:
            if refusal.code not in ("PreconditionFailed", "NoSuchUpload"):
                self._probed_at = -math.inf
                raise
            if (found := await self._writer_of(key)) is None:
                raise
            if found != writer:
                raise BlobExists(key) from None

    async def _write_if_absent(self, key: str, write: Callable[..., Awaitable[None]]) -> None:
        if self._takes_conditions:
            try:
                await write(IfNoneMatch="*")
                return
            except _Refusal as refusal:
                if refusal.code not in _UNKNOWN_HEADER:
                    raise
        # As on Backblaze B2. Keys are random, so no rival comes between the look and the write.
        if await self._writer_of(key) is not None:
            raise BlobExists(key)
        await write()
        self._takes_conditions = False

    async def _writer_of(self, key: str) -> str | None:
        """None if nothing is stored there."""
        try:
            found = await self._call(self._s3.head_object(Bucket=self._bucket, Key=key))
        except _Refusal as refusal:
            if refusal.code not in ("404", "NoSuchKey"):
                raise
            return None
        return {name.lower(): value for name, value in found["Metadata"].items()}.get(WRITER, "")

    async def _call(
        self, request: Awaitable[T], seconds: float | None = None, sending: _Body | None = None
    ) -> T:
        seconds = seconds or DEADLINE_SECONDS
        loop = asyncio.get_running_loop()

        def extend() -> None:
            with suppress(RuntimeError):  # The call has just ended.
                deadline.reschedule(loop.time() + seconds)

        if sending:
            sending.on_progress = lambda: loop.call_soon_threadsafe(extend)
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await request
        except ClientError as error:
            code = error.response.get("Error", {}).get("Code", "")
            raise _Refusal(_explain(self._bucket, error), code) from error
        except (BotoCoreError, aiohttp.ClientError, OSError) as error:
            cause = str(error) or f"no progress in {seconds:g} s"
            raise BlobStoreUnavailable(_explain(self._bucket, cause)) from error


def _content_md5(data: bytes) -> str:
    return base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()


def _explain(bucket: str, cause: object) -> str:
    return (
        f"The S3 bucket {bucket} cannot be used: {cause}. Check that the store is running, and "
        "check MSG_S3_ENDPOINT, MSG_S3_BUCKET, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
    )
