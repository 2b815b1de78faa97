"""A person lets an app be an agent."""

from datetime import timedelta

from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.identity.lifecycle import calling_credential
from restante.resolvers.members.subjects import add_subject, mint
from restante.resolvers.oauth import redirects
from restante.resolvers.oauth.seals import AuthorizationRequest, Code, Seals
from restante.resolvers.oauth.terms import SQL, Terms
from restante.schema.core import errors
from restante.schema.operations.identity.whoami import Ceiling
from restante.schema.operations.oauth import consent as declared
from restante.schema.operations.oauth.consent import CODE_SECONDS, FRESH_SECONDS, OPEN_CODES
from restante.storage.postgres.credentials import CredentialRow

# The agents that are offered are those of the latest apps. Any other can be named.
_OFFERED_APPS = 1000
_OFFERED_FOR = timedelta(days=365)
# Not every read: `whoami` repeats this list to the model.
READING = [
    *("content.post_get", "content.posts", "content.topic_get", "content.topics", "directory.list"),
    *("discovery.get", "discussion.replies", "file.get", "file.list", "file.read", "group.list"),
    *("identity.whoami", "inbox.pending", "inbox.read", "lease.list", "memory.diff", "memory.get"),
    *("memory.history", "memory.list", "memory.read", "message.get", "message.thread"),
    *("search.query", "task.get", "task.list"),
]


def _opened(context: Context, sealed: str) -> AuthorizationRequest:
    context.caller.require_deputy("connect an app")
    request = context.services.part(Seals).open(AuthorizationRequest, sealed)
    if request is None or request.until < context.now.timestamp():
        raise declared.INVALID_AUTHORIZATION(field="request")
    return request


async def _added_agents(context: Context, among: list[str]) -> list[str]:
    """Their handles. An owner may be no other member, whose mail and memory are private."""
    caller = context.caller
    if caller.role != "owner":
        return []
    return [handle for (handle,) in await context.fetch(SQL.added_by, caller.subject, among)]


@reads(declared.CHOICES)
async def choices(context: Context, arguments: declared.RequestArguments) -> declared.AppChoices:
    _opened(context, arguments.request)
    recent = await context.fetch(SQL.recent_agents, context.now - _OFFERED_FOR, _OFFERED_APPS)
    agents = await _added_agents(context, list({id for (id,) in recent}))
    return declared.AppChoices(agents=agents, may_create=context.caller.role == "owner")


async def _agent(unit: Unit, arguments: declared.ApproveArguments, proof: CredentialRow) -> str:
    caller, handle = unit.caller, arguments.handle
    if arguments.create:
        if caller.role != "owner":
            raise errors.PERMISSION_DENIED(
                "Only an owner of the space may add an agent.", field="create"
            )
        return (await add_subject(unit, handle, "member", None)).id
    if handle == caller.handle:
        # The app outlasts the session, so a tab that was left open must not be enough.
        if caller.deputy and (unit.now - proof.created_at).total_seconds() > FRESH_SECONDS.default:
            raise errors.CREDENTIAL_CEILING(
                f"To let an app act as @{handle}, sign in again with a new code.", field="handle"
            )
        return caller.subject
    member = (await unit.members([handle])).get(handle)
    if member and await _added_agents(unit, [member.id]):
        return member.id
    raise errors.PERMISSION_DENIED(
        f"You did not add @{handle} for an app. To let an app act as it, sign in with the code "
        f"from `msg --as {handle} console`.",
        field="handle",
    )


def _ceiling(reach: declared.Reach, subject: str) -> Ceiling:
    return Ceiling(
        operations=READING if reach == "reading" else None,
        resources=[subject] if reach == "home" else None,
    )


@writes(declared.APPROVE)
async def approve(unit: Unit, arguments: declared.ApproveArguments) -> declared.Approval:
    request, caller, now = _opened(unit, arguments.request), unit.caller, unit.now
    await unit.fetch(SQL.drop_lapsed_codes, now)
    if await unit.fetch_value(SQL.open_codes, caller.subject, now) >= OPEN_CODES.default:
        raise errors.RATE_LIMITED(
            f"{OPEN_CODES.default} apps that you approved have yet to fetch their tokens "
            f"({OPEN_CODES.name}). Try again in a few minutes.",
            retry_after=CODE_SECONDS.default,
        )
    proof = await calling_credential(unit)
    subject = await _agent(unit, arguments, proof)
    terms = Terms(
        client=request.client,
        document=request.document,
        destination=redirects.destination(request.redirect_uri),
        resource=request.resource,
        approver=caller.subject,
        added_agent=arguments.create,
        until=now.timestamp() + arguments.ttl_seconds,
        challenge=request.challenge,
        redirect_uri=request.redirect_uri,
        names_redirect=request.names_redirect,
    )
    row = CredentialRow(
        id="",
        space=unit.space.id,
        subject=subject,
        public_key=None,
        token_hash=None,
        ceiling=vars(_ceiling(arguments.reach, subject)),
        label=request.name,
        parent=proof.parent if caller.deputy else proof.id,  # signing out must not end it
        created_at=now,
        expires_at=now + timedelta(seconds=min(CODE_SECONDS.default, arguments.ttl_seconds)),
        purpose="app",
        terms=terms._asdict(),
    )
    row, _ = await mint(unit, row)  # nobody learns this token, and using the code replaces it
    code = unit.services.part(Seals).seal(Code(row.id))
    redirect = redirects.answer(request.redirect_uri, request.issuer, request.state, code=code)
    return declared.Approval(credential_id=row.id, subject=subject, redirect=redirect)
