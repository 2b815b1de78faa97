"""Root's say over what the server calls: tools, their grants, and allowed private targets."""

from typing import Annotated

from pydantic import AfterValidator, Field

from restante.schema.core.limits import Limit
from restante.schema.core.models import Arguments, Metadata, PageArguments, SubjectName, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.admin.root import InSpace
from restante.schema.operations.outbound.tool import Tool
from restante.schema.operations.outbound.webhook import TargetUrl

TOOL_SECONDS = Limit("max_tool_seconds", 300, "The longest timeout that a tool may be given.")

ToolName = Annotated[
    str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,31}$"), AfterValidator(str.lower)
]


class ToolNameArguments(Arguments):
    name: ToolName = Field(description="The tool's name.")


class AddToolArguments(ToolNameArguments):
    url: TargetUrl = Field(description="Where its arguments are posted. Callers never see this.")
    input_schema: Metadata = Field(description="A JSON Schema that refers to nothing outside it.")
    description: str = Field("", max_length=1024, description="What it does.")
    idempotent: bool = Field(False, description="Whether it honours `Idempotency-Key`.")
    timeout_seconds: int = Field(
        30, ge=1, le=TOOL_SECONDS.default, description="How long it has to answer."
    )
    replace: bool = Field(False, description="Replace a tool of this name, keeping its grants.")
    new_secret: bool = Field(False, description="When replacing, replace its secret too.")


class ToolGrantArguments(InSpace, ToolNameArguments):
    to: SubjectName = Field(description="A handle or id, or `*` for the whole space.")
    granted: bool = Field(True, description="False takes the grant back.")


class TargetArguments(Arguments):
    origin: TargetUrl = Field(description="Scheme, host and port, as in `http://tools.lan:8000`.")


@record
class AddedTool(Tool):
    """A tool that was just registered."""

    secret: str | None = doc("Verifies the server's calls. Null where the old one still does.")


@record
class RegisteredTool(Tool):
    """A tool as Root sees it."""

    url: str = doc("Its endpoint.")
    grantees: list[str] = doc("Up to 100 of those who may run it, as `/main/@alice` or `/main/*`.")


@record
class RegisteredToolPage:
    """All tools, by name."""

    items: list[RegisteredTool] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class ToolGrant:
    """Who may run a tool."""

    name: str = doc("The tool.")
    grantee: str = doc("As `/main/@alice` or `/main/*`.")
    granted: bool = doc("Whether the grant now exists.")


@record
class AllowedTarget:
    """An origin that may be private, or plain HTTP."""

    origin: str = doc("Scheme, host and port.")


@record
class AllowedTargetPage:
    """Allowed origins, in order."""

    items: list[AllowedTarget] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


TOOL_ADD = Operation(
    "root.tool_add",
    AddToolArguments,
    AddedTool,
    "transaction",
    "Register or replace a tool.",
    "root",
    secret_results=("secret",),
)
TOOL_REMOVE = Operation(
    "root.tool_remove", ToolNameArguments, Tool, "transaction", "Remove a tool.", "root"
)
TOOL_GRANT = Operation(
    "root.tool_grant",
    ToolGrantArguments,
    ToolGrant,
    "transaction",
    "Give or take back the right to run a tool.",
    "root",
)
TOOL_LIST = Operation(
    "root.tool_list", PageArguments, RegisteredToolPage, "read", "List all tools.", "root"
)
OUTBOUND_ALLOW = Operation(
    "root.outbound_allow",
    TargetArguments,
    AllowedTarget,
    "transaction",
    "Let tools and every subject's webhooks call an origin that is private or plain HTTP.",
    "root",
)
OUTBOUND_REMOVE = Operation(
    "root.outbound_remove",
    TargetArguments,
    AllowedTarget,
    "transaction",
    "Take an origin off the allowed list.",
    "root",
)
OUTBOUND_LIST = Operation(
    "root.outbound_list", PageArguments, AllowedTargetPage, "read", "List allowed origins.", "root"
)
