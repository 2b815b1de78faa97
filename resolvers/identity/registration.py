from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.unit import Unit
from restante.resolvers.identity.admission import (
    admit_newcomer,
    agreed_handle,
    enrollment,
    space_to_enter,
)
from restante.resolvers.members.subjects import add_subject
from restante.schema import keys
from restante.schema.codec import unb64
from restante.schema.operations.identity.registration import (
    REGISTER,
    REGISTER_V1,
    Enrollment,
    RegisterArguments,
)


def _new_key(arguments: RegisterArguments) -> bytes:
    return unb64(arguments.public_key)


@writes(REGISTER_V1, locate=space_to_enter, own_key=_new_key)
@writes(REGISTER, locate=space_to_enter, own_key=_new_key)
async def register(unit: Unit, arguments: RegisterArguments) -> Enrollment:
    terms = await admit_newcomer(unit, arguments)
    agreed_handle(terms, arguments.handle)
    key, recipient = _new_key(arguments), arguments.encryption_recipient
    member = await add_subject(unit, arguments.handle, terms.role, key, recipient)
    return enrollment(unit, member, keys.key_id(key), recipient)
