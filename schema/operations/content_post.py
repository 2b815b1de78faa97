"""What the author of a signed post signs. Programs import it from here."""

from collections.abc import Sequence

from restante.schema.codec import canonical_json


def revision_statement(
    *,
    resource_id: str,
    revision_id: str,
    previous: str | None,
    author: str,
    digest: str,
    summary: str | None,
    content_created_at: str,
    attachments: Sequence[str] = (),
) -> bytes:
    """What `content_signature` signs.

    `previous` is an edit's `expected_revision`, and `attachments` are the files' digests.
    """
    return canonical_json(
        {
            "resource_id": resource_id,
            "revision_id": revision_id,
            "previous": previous,
            "author": author,
            "digest": digest,
            "summary": summary,
            "attachments": attachments,
            "content_created_at": content_created_at,
        }
    )
