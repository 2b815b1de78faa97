"""Limits, one declaration each. `/_capabilities` publishes them all."""

from dataclasses import dataclass

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True)
class Limit:
    name: str
    default: int
    help: str

    def __post_init__(self) -> None:
        if LIMITS.setdefault(self.name, self) != self:
            raise ValueError(f"The limit {self.name} is declared twice.")


LIMITS: dict[str, Limit] = {}

REQUEST_BYTES = Limit("max_request_bytes", MIB, "A request body, after decompression.")
RESPONSE_BYTES = Limit(
    "max_response_bytes", MIB, "A page is cut short to stay under this, but never to nothing."
)
PATH_BYTES = Limit("max_path_bytes", 8 * KIB, "A URL.")
HEADER_BYTES = Limit("max_header_bytes", 128 * KIB, "The headers of one request.")
JSON_DEPTH = Limit("max_json_depth", 64, "Nesting of JSON arrays and objects.")
TEXT_BYTES = Limit("max_text_bytes", 256 * KIB, "Inline text, as UTF-8.")
METADATA_BYTES = Limit("max_metadata_bytes", 64 * KIB, "A metadata object, as JSON.")
RECIPIENTS = Limit("max_recipients", 100, "Recipients of one message.")
PAGE_ITEMS = Limit("max_page_items", 200, "Items in one page.")
WAIT_SECONDS = Limit("max_wait_seconds", 50, "How long a read may wait for new items.")
PENDING_COUNT = Limit("max_pending_count", 10_000, "Pending items are counted exactly up to here.")
CONSUMERS = Limit("max_consumers", 64, "Active consumers of one subject.")
PACKET_SECONDS = Limit("max_packet_seconds", 300, "How far ahead a packet may expire.")
WRITE_RATE = Limit(
    "writes_per_second", 1000, "Writes by one subject on one server process (`MSG_RATE_LIMIT`)."
)
QUEUED_WRITES = Limit(
    "max_queued_writes", 1024, "Writes of one subject that wait for a commit on one process."
)
QUEUED_READS = Limit(
    "max_queued_reads", 2048, "Reads of one subject that wait for the database on one process."
)
OPEN_WAITS = Limit("max_open_waits", 1024, "Requests of one subject that wait for news at once.")
CONNECTIONS = Limit(
    "max_connections", 16_384, "Connections to one process. One more ends the longest idle."
)
IDLE_SECONDS = Limit(
    "max_idle_seconds", 120, "How long a connection may take to bring a request's headers."
)
STALL_SECONDS = Limit("max_stall_seconds", 300, "How long a client may leave an answer unread.")
# Here a caller is the subject of a Bearer token or, without one, a network address.
ARRIVING_BODIES = Limit("max_arriving_bodies", 256, "Unfinished request bodies of one caller.")
COSTLY_REQUESTS = Limit(
    "max_costly_requests", 256, "Large bodies and new GraphQL documents of one caller, in line."
)
WEBSOCKETS = Limit("max_websockets", 1024, "WebSockets of one caller on one process.")
