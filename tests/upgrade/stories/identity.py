import os

from restante.schema.codec import b64, canonical_json
from restante.schema.keys import SigningKey
from tests.upgrade.agents import Agent, refused


def _proof_of(key, subject):
    public_key = b64(key.public_key)
    statement = canonical_json({"public_key": public_key, "subject": subject})
    return {"public_key": public_key, "possession": key.sign("possession", statement).value}


def _who(agent):
    me = agent("identity.whoami")
    return me["space"], me["handle"]


def credentials(space):
    eve, fay, left = space.agents("eve", "fay", "left")
    collection = eve("memory.create", name="open")
    eve("memory.create", name="closed")
    maker, revoked = eve.with_token(label="maker"), eve.with_token()
    narrow = maker.with_token(ceiling={"resources": [collection["id"]]})
    eve("identity.revoke", credential_id=revoked("identity.whoami")["credential_id"])
    recovery = b64(os.urandom(32))
    lost = eve.with_token(recovery_secret=recovery)
    link = eve("share.create", id=eve.upload("shared.txt", space.name)["id"])
    offer = eve("session.offer")
    console = space.anonymous("session.open", code=eve("session.offer")["code"])
    key, subject = SigningKey(), fay("identity.whoami")["subject"]
    fay("identity.key_rotate", **_proof_of(key, subject))
    space.owner("member.retire", subject="left")
    eve.remember_pages("identity.credential_list")
    space.owner.remember_pages("member.credentials", subject="eve")
    yield
    for agent in (eve, maker, lost, space.holder(console["token"])):
        assert _who(agent) == (space.name, "eve")
    assert _who(Agent(space, key=key, subject=subject)) == (space.name, "fay")
    assert space.anonymous("session.open", code=offer["code"])["subject"] == console["subject"]
    assert space.anonymous("share.read", token=link["token"])["data"] == b64(space.name.encode())
    assert narrow("memory.get", collection="open")["id"] == collection["id"]
    with refused("credential_ceiling"):
        narrow("memory.get", collection="closed")
    recovered = space.anonymous("identity.token_recover", recovery_secret=recovery)
    assert _who(space.holder(recovered["token"])) == (space.name, "eve")
    eve("identity.revoke", credential_id=maker("identity.whoami")["credential_id"])
    for agent in (revoked, lost, maker, narrow, fay, left):
        with refused("credential_revoked"):
            agent("identity.whoami")


def newcomers(space):
    def invite(**arguments):
        return space.owner("invitation.create", **arguments)["invitation"]

    def register(handle, invitation, version=""):
        agent = Agent(space, handle, key=(key := SigningKey()))
        arguments = {"handle": handle, "public_key": b64(key.public_key), "invitation": invitation}
        return agent, agent(f"identity.register{version}", **arguments), space.last_write

    registered = [register("gus", invite()), register("hal", invite(), "@2")]
    unused = invite(handle="ida")
    guest = space.anonymous("identity.temporary", invitation=invite(), handle="guest")
    temporary = space.holder(guest["token"], "guest")
    space.owner.send(temporary, "welcome")
    yield
    for agent, result, asked in registered:
        for operation in ("identity.register", "identity.register@2"):
            assert agent.replay(asked, operation) == result
        assert _who(agent) == (space.name, agent.handle)
    assert _who(register("ida", unused)[0]) == (space.name, "ida")
    assert temporary.bodies() == ["welcome"]
    temporary("identity.upgrade", **_proof_of(key := SigningKey(), guest["subject"]))
    assert Agent(space, key=key, subject=guest["subject"]).bodies() == ["welcome"]


def oversight(space):
    owner, (jo, kit) = space.owner, space.agents("jo", "kit")
    sent = jo.send(kit, "seen by the owner")
    owner("observe.set", reach="mail")
    for name in ("one", "two"):
        jo("grant.set", id=jo("memory.create", name=name)["id"], to="kit", access="read")
    for name in ("activity.list", "activity.read", "activity.threads", "space.backlog"):
        owner.remember_pages(name)
    owner.remember_pages("member.list")
    owner.remember_pages("member.grants", subject="kit")
    owner.remember("observe.list")
    kit.remember_pages("directory.list")
    kit.remember_pages("memory.list")
    yield
    assert owner("message.get", id=sent["id"])["body"] == "seen by the owner"
    owner("observe.set", reach="nothing")
    with refused("not_found"):
        owner("message.get", id=sent["id"])
