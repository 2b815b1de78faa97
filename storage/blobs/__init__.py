"""Immutable blobs, kept in a folder or in S3."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from restante.storage.blobs.folder import FolderBlobStore
from restante.storage.blobs.store import (
    BlobEntry,
    BlobExists,
    BlobNotFound,
    BlobStore,
    BlobStoreError,
    BlobStoreUnavailable,
    StoredBlob,
)

__all__ = [
    "BlobEntry",
    "BlobExists",
    "BlobNotFound",
    "BlobStore",
    "BlobStoreError",
    "BlobStoreUnavailable",
    "StoredBlob",
    "open_blob_store",
]

DEFAULT_BUCKET = "restante"


@asynccontextmanager
async def open_blob_store(
    folder: Path,
    s3_endpoint: str | None = None,
    s3_bucket: str | None = None,
) -> AsyncIterator[BlobStore]:
    """S3 if an endpoint is given, with credentials from the AWS variables; else the folder.

    Opening creates nothing.
    """
    if not s3_endpoint:
        if s3_bucket and s3_bucket != DEFAULT_BUCKET:
            raise BlobStoreUnavailable(
                f"The S3 bucket {s3_bucket} is set without an endpoint. Set MSG_S3_ENDPOINT too, "
                "or unset MSG_S3_BUCKET to keep files in the data folder."
            )
        yield FolderBlobStore(folder)
        return
    from restante.storage.blobs.s3 import open_s3  # aioboto3 is slow to import.

    async with open_s3(s3_endpoint, s3_bucket or DEFAULT_BUCKET) as store:
        yield store
