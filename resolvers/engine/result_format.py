"""The bytes of `requests.result`: a header of four, and then the result's JSON, compressed.

The header is a byte for how long the result is kept, and three for an hour since 1970. An index on
it lets the sweep find the results that are due. The first release stored plain JSON.
"""

import zlib
from datetime import datetime

from restante.storage.postgres.rows import RequestRow

LASTING = b"\x01"  # the hour is that of the commit
TRANSIENT = b"\x02"  # the hour is that in which the write's effect ends
PLAIN = b"{"
SPENT = b"\x00"  # in place of a result, for a request id that is only in `spent_requests`

_HEADER_BYTES = 4
_RAW_WINDOW = -12  # 4 kB and no checksum. With zlib's default, setting up takes most of the time.
# What results have in common. Stored results need these exact bytes, so they never change.
_PHRASES = (
    b'"ceiling":{"consumers":null,"operations":null,"resources":null},"credential_id":"c_'
    b'"fence":"holder":{"handle":"mode":"exclusive","patterns":["reason":null,"task":null'
    b'{"after":[],"assignee":"blocked_by":[],"claim":"due_at":null,"maker":"note":null,'
    b'"overdue":false,"priority":0,"start_at":null,"state":"working","modified_at":"'
    b'{"changed":true,"collection":"r_","items":[{"digest":"sha256:","size":"revision_id":"v_'
    b'{"has_more":false,"items":[{"attempt":1,"expires_at":"","item":{"header":null,"item_id":"i_'
    b'","memory":null,"message":{"answer":null,"attachments":[],"body":null,"choice":null,'
    b'"created_at":"","deliver_at":null,"expires_at":null,"id":"r_","kind":null,"metadata":null,'
    b'"options":null,"path":"/main/@/sent/r_.md","reply_to":null,"revision":"v_","sender":'
    b'{"handle":"","id":"u_"},"seq":,"state":"delivered","thread":"t_","title":null,"to":'
    b'[{"handle":"}]},"post":null,"receipt":null,"seq":,"stage":"none","task":null,'
    b'"type":"message"}}]},"operation":"inbox.claim","stage":"processed"}],"swept":0},'
    b'"operation":"inbox.ack"{"actor":"","committed_at":"20Z","data":{"id":"r_","seq":,'
    b'"thread":"t_"},"operation":"message.send","request_id":"","resources":[{"id":"r_'
    b'","revision":"v_"}],"status":"ok","subject":"'
)


def header(kind: bytes, time: datetime) -> bytes:
    return kind + (int(time.timestamp()) // 3600).to_bytes(3)


def _dictionary(row: RequestRow) -> bytes:
    return _PHRASES + f'{row.subject}"}}{row.request_id}'.encode()


def compressed(row: RequestRow, json: bytes) -> bytes:
    """What follows the header in this row."""
    compressor = zlib.compressobj(3, wbits=_RAW_WINDOW, memLevel=3, zdict=_dictionary(row))
    return compressor.compress(json) + compressor.flush()


def stored_json(row: RequestRow) -> bytes:
    if row.result.startswith(PLAIN):
        return row.result
    return zlib.decompressobj(_RAW_WINDOW, _dictionary(row)).decompress(row.result[_HEADER_BYTES:])


def with_json(row: RequestRow, json: bytes) -> bytes:
    """The row's `result` with this JSON in place of its own."""
    if row.result.startswith(PLAIN):
        return json
    return row.result[:_HEADER_BYTES] + compressed(row, json)
