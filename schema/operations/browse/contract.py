"""The server's own contract, as operations."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.models import Arguments, Digest, Json, Named, Ref, doc, record
from restante.schema.core.registry import Effect, Operation


@record
class RequiredRule:
    """Rules to read before calling an operation, beside `/_rules`."""

    rule_id: str = doc("Their name.")
    path: str = doc("Where a GET gives them.")


@record
class OperationDescription:
    """One version of an operation."""

    name: str = doc("Such as `message.send`.")
    version: int = doc("Its contract version.")
    effect: Annotated[Effect, Named("Effect", "What an operation may change.")] = doc(
        "Whether it reads, commits, or starts work outside the request."
    )
    description: str = doc("What it does.")
    permission: str = doc("Who may call it: anyone, a member or an owner.")
    entries: list[str] = doc("Where it can be called.")
    require_signature: bool = doc("Whether a token is not enough.")
    enabled: bool = doc("Whether it runs on this server.")
    anonymous_only: bool = doc("Whether it refuses a proof.")
    input_schema: Ref = doc("Names the schema of its arguments.")
    output_schema: Ref = doc("Names the schema of its result.")
    requires_rules: list[RequiredRule] = doc("Rules that hold for it alone.")


@record
class OperationCatalogue:
    """The newest version of every operation."""

    version: Literal[1] = doc("The version of this form.", default=1)
    digest: str = doc("Changes whenever any operation's contract does.")
    operations: list[OperationDescription] | None = doc("Null if `not_modified`.")
    not_modified: bool = doc("Whether `known_digest` is still the digest.")


@record
class OperationSchema:
    """What an operation takes and gives."""

    operation: OperationDescription = doc("The operation.")
    input: Json = doc("The JSON Schema of its arguments.")
    output: Json = doc("The JSON Schema of its result's `data`.")


class CatalogueArguments(Arguments):
    known_digest: Digest | None = Field(None, description="The digest of a catalogue at hand.")


class SchemaArguments(Arguments):
    operation: str = Field(max_length=140, description="`name` for version 1, or `name@2`.")


OPERATIONS = Operation(
    "discovery.operations",
    CatalogueArguments,
    OperationCatalogue,
    "read",
    "List the operations that this server runs.",
    permission="anyone",
)
SCHEMA = Operation(
    "discovery.schema",
    SchemaArguments,
    OperationSchema,
    "read",
    "Give the JSON Schemas of an operation's arguments and result.",
    permission="anyone",
)
