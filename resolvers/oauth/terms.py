"""What an app's row of `credentials` holds in `terms`."""

from typing import NamedTuple

from restante.storage.postgres.sql import Queries

SQL = Queries("oauth/apps")


class Terms(NamedTuple):
    client: str  # see `client_key`
    document: str | None
    destination: str
    resource: str
    approver: str
    added_agent: bool  # whether this consent added the subject
    until: float  # the row's own end is the code's, until the code is used
    challenge: str
    redirect_uri: str
    names_redirect: bool
    generation: int = 0  # of the newest refresh token; 0 until the code is used
    spent_at: tuple[float, ...] = ()  # when each of the last generations was first used
