"""The limits and error codes of GraphQL, which can be published without loading strawberry."""

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import KIB, MIB, Limit

CHARACTERS = Limit("max_graphql_characters", 64 * KIB, "A GraphQL document, without variables.")
TOKENS = Limit("max_graphql_tokens", 10_000, "Tokens in a GraphQL document.")
DEPTH = Limit("max_graphql_depth", 20, "Nesting of GraphQL fields.")
SELECTIONS = Limit(
    "max_graphql_selections", 2000, "Fields and fragments in a document, with fragments expanded."
)
MERGES = Limit(
    "max_graphql_merges",
    10_000,
    "Pairs of fields with one name, or of fragments, that a document puts at one place.",
)
ALIASES = Limit("max_graphql_aliases", 50, "Aliases in an operation, with fragments expanded.")
COST = Limit(
    "max_graphql_cost",
    100_000,
    "An operation's cost: 1 a field and 10 a call or link, times the size of each list above it.",
)
ANSWER_CHARACTERS = Limit(
    "max_graphql_answer_characters", 16 * MIB, "Text and JSON values in one GraphQL answer."
)
SOCKET_OPERATIONS = Limit(
    "max_graphql_socket_operations", 32, "Operations that run at once on one WebSocket."
)
SOCKET_INIT_SECONDS = Limit(
    "max_graphql_socket_init_seconds", 10, "How long a WebSocket may take to send connection_init."
)

BAD_REQUEST = ErrorCode(
    "graphql_bad_request", 400, "The request is not {query, variables, operationName}."
)
UNSUPPORTED_MEDIA_TYPE = ErrorCode(
    "graphql_unsupported_media_type", 415, "Send the request with Content-Type: application/json."
)
PARSE_FAILED = ErrorCode("graphql_parse_failed", 400, "The document is not GraphQL.")
VALIDATION_FAILED = ErrorCode(
    "graphql_validation_failed", 400, "The document does not fit the schema."
)
INVALID_VARIABLES = ErrorCode(
    "graphql_invalid_variables", 400, "A variable is missing or does not fit its type."
)
LIMIT_EXCEEDED = ErrorCode(
    "graphql_limit_exceeded", 400, "The request passes the GraphQL limit that `data` names."
)
EFFECT_MISMATCH = ErrorCode(
    "graphql_effect_mismatch",
    400,
    "Send queries to /_read/graphql, mutations to /-/graphql, "
    "and subscriptions over a WebSocket to /-/graphql/all.",
)
