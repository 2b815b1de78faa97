"""Making, replacing and ending credentials."""

from datetime import timedelta

from tests.model.reference.judge import covers, writes
from tests.model.reference.state import Ceiling, Credential
from tests.model.reference.verdicts import Refusal


def _narrowed(context, operations=None, consumers=None, resources=None):
    if not all(covers(context.ceiling.operations, name) for name in operations or ()):
        raise Refusal("P14", "credential_ceiling")
    for name in consumers or ():
        context.consumer_name(name)
    for id in resources or ():
        context.resource(id)
    parts = zip((operations, consumers, resources), context.ceiling, strict=True)
    return Ceiling(*(held if asked is None else frozenset(asked) for asked, held in parts))


def _own(context, id):
    for credential in context.actor.credentials:
        if credential.id == id:
            return credential
    raise Refusal("P01", "not_found")


def _end(credential):
    for each in credential.actor.credentials:
        each.revoked |= credential in each.lineage()


def _replace(old, new, keep_derived):
    for each in old.actor.credentials if keep_derived else ():
        if each.parent is old:
            each.parent = new
    _end(old)
    old.actor.credentials.append(new)


@writes("identity.token_create", secret="token")
def create_token(context, ttl_seconds, ceiling):
    parent, ceiling = context.credential, _narrowed(context, **ceiling)
    issued = yield
    end = context.now + timedelta(seconds=ttl_seconds)
    end = min(end, parent.expires_at or end)
    id, token = issued["credential_id"], issued.get("token")
    context.actor.credentials.append(
        Credential(context.actor, id, token, None, ceiling, end, parent)
    )


@writes("identity.token_rotate", secret="token")
def rotate_token(context, keep_derived):
    old, issued = context.credential, (yield)
    id, token = issued["credential_id"], issued.get("token")
    new = Credential(context.actor, id, token, None, old.ceiling, old.expires_at, old.parent)
    _replace(old, new, keep_derived)


@writes("identity.key_rotate")
def rotate_key(context, public_key, possession, keep_derived):
    id = (yield)["key_id"]
    new = Credential(context.actor, id, key=context.world.private_keys[public_key])
    _replace(context.credential, new, keep_derived)


@writes("identity.revoke")
def revoke(context, credential_id):
    credential = _own(context, credential_id)
    if not context.credential.key and context.credential not in credential.lineage():
        raise Refusal("P14", "credential_ceiling")
    yield
    _end(credential)
