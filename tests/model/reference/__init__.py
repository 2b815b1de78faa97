"""What the service promises, with no SQL, cache, queue or transport.

Each operation is a generator. It raises its refusals, takes the server's result from its one
`yield`, and then checks that result and applies its effects.
"""

from tests.model.reference import (  # noqa: F401
    batches,
    claims,
    credentials,
    files,
    inbox,
    leases,
    mail,
    members,
    memory,
    quotas,
    retention,
    tasks,
    timed,
    topics,
    trash,
    webhooks,
    withdrawal,
)
