import pytest

from restante.schema.keys import SigningKey
from tests.support.agents import Space, fresh_id, refused
from tests.support.newcomers import public_key, signed, stranger


@pytest.fixture
async def open_space(server):
    return await Space.add(server, registration="open")


async def register(newcomer, handle="dave", options=None, **arguments):
    arguments |= {"handle": handle, "public_key": public_key(newcomer)}
    return await signed(newcomer, "identity.register", arguments, **options or {})


@pytest.mark.parametrize("version", [1, 2])
async def test_anyone_registers_in_an_open_space_and_may_retry(open_space, version):
    dave, options = stranger(open_space), {"contract_version": version, "request_id": fresh_id()}
    arguments = {"space": open_space.name, "encryption_recipient": "age1qqqq"}
    first = await register(dave, "@Dave", options, **arguments)
    assert await register(dave, "dave", options, **arguments) == first
    assert (first["subject_id"], first["encryption_recipient"]) == (dave.subject, "age1qqqq")
    me = await signed(dave, "identity.whoami")
    assert (me["handle"], me["role"], me["space"]) == ("dave", "member", open_space.name)


async def test_a_closed_space_and_a_missing_one_look_alike(space):
    for name in (space.name, "nowhere"):
        with refused("invitation_required"):
            await register(stranger(space), space=name)


async def test_the_new_key_must_sign_and_handle_and_key_must_be_free(open_space):
    dave, here = stranger(open_space), {"space": open_space.name}
    with refused("invalid_signature"):
        await register(dave, options={"key": SigningKey()}, **here)
    await register(dave, **here)
    with refused("handle_unavailable", "handle"):
        await register(stranger(open_space), **here)
    with refused("constraint_conflict", "public_key"):
        await register(dave, "other", **here)
