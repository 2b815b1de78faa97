"""Keeping secrets out of a space."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import MIB, Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    Named,
    NoArguments,
    PageArguments,
    Subject,
    Text,
    Timestamp,
    as_set,
    doc,
    record,
)
from restante.schema.core.registry import Operation

SCRUBBED = "[scrubbed]"  # what `msg admin scrub` leaves in place of a text

PATTERNS = Limit("max_secret_patterns", 50, "A space's own patterns for secrets.")
FINDINGS = Limit("max_secret_findings", 1000, "Matches that are redacted in one write.")
AUDIT_ENTRIES = Limit("max_secret_audit", 1000, "The audit keeps so many writes of each subject.")
SCANNED_BYTES = Limit("max_scanned_bytes", 256 * MIB, "How much of a text file is scanned.")

SECRET_FOUND = ErrorCode(
    "secret_found", 400, "The write holds a secret, and nothing was stored. Take it out."
)

Mode = Annotated[
    Literal["off", "redact", "refuse"], Named("SecretMode", "What a write with a secret meets.")
]
PersonalData = Annotated[Literal["email", "phone", "card"], Named("PersonalData")]
Action = Annotated[Literal["stored", "redacted", "refused"], Named("SecretAction")]
RuleName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_.-]{0,63}$")]


class NewSecretPattern(Arguments):
    name: RuleName = Field(description="Shown to writers in place of the match.")
    pattern: str = Field(min_length=1, max_length=1000, description="In RE2's syntax.")


class PolicyChange(Arguments):
    mode: Mode | None = Field(None, description="What a write with a secret meets.")
    patterns: list[NewSecretPattern] | None = Field(
        None, max_length=PATTERNS.default, description="All of the space's own rules."
    )
    personal: Annotated[list[PersonalData], AfterValidator(as_set)] | None = Field(
        None, description="All the personal data that counts as a secret."
    )
    ignore: Annotated[list[RuleName], Field(max_length=500), AfterValidator(as_set)] | None = Field(
        None, description="All the built-in rules that do not apply."
    )


class PreviewArguments(Arguments):
    text: Text = Field(description="It is not stored.")
    policy: PolicyChange | None = Field(None, description="For owners: changes to try out.")


@record
class SecretPattern:
    """A rule of the space's own."""

    name: str = doc("Shown to writers in place of the match.")
    pattern: str = doc("In RE2's syntax.")


@record
class SecretPolicy:
    """What a space counts as a secret, and does with a write that holds one."""

    mode: Mode = doc("What such a write meets.")
    patterns: list[SecretPattern] = doc("The space's own rules.")
    personal: list[PersonalData] = doc("The personal data that counts as a secret.")
    ignore: list[str] = doc("The built-in rules that do not apply.")


@record
class SecretFinding:
    """Where a rule matched. It never holds the match."""

    rule: str = doc("The rule's name.")
    field: str = doc("The argument, as in items.0.text.")
    path: str | None = doc("The memory item that the argument belongs to.")
    line: int = doc("From 1.")
    column: int = doc("In characters, from 1.")


@record
class SecretPreview:
    """What would become of a text."""

    outcome: Action = doc("What the policy would do with it as a message's body.")
    findings: list[SecretFinding] = doc("What the rules match, even if the mode is `off`.")
    redacted: str = doc("The text with each match replaced.")


@record
class SecretAuditEntry:
    """A write that held a secret."""

    created_at: Timestamp = doc("When.")
    subject: Subject = doc("The writer.")
    operation: str = doc("The write.")
    action: Action = doc("What became of it.")
    resource: Id | None = doc("What a redacted write made or changed.")
    findings: list[SecretFinding] = doc("Its first matches.")


@record
class SecretAuditPage:
    """Writes that held a secret."""

    items: list[SecretAuditEntry] = doc("Newest first.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether more follow.")


POLICY = Operation(
    "secrets.policy", NoArguments, SecretPolicy, "read", "Show the policy on secrets.", "owner"
)
SET_POLICY = Operation(
    "secrets.set_policy",
    PolicyChange,
    SecretPolicy,
    "transaction",
    "Change the policy on secrets for later writes. What is left out stays as it is.",
    "owner",
)
PREVIEW = Operation(
    "secrets.preview",
    PreviewArguments,
    SecretPreview,
    "read",
    "Show what the policy on secrets would do with a text.",
)
AUDIT = Operation(
    "secrets.audit",
    PageArguments,
    SecretAuditPage,
    "read",
    "List the writes that were refused or redacted, without their secrets.",
    "owner",
)
