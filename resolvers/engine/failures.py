"""What a caller is told when something goes wrong."""

import logging

from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.storage.postgres.database import outage

log = logging.getLogger(__name__)


def as_refusal(error: Exception, **request: str | None) -> RestanteError:
    """What a caller is told of any exception. Details of bugs and outages go only to the log."""
    if isinstance(error, RestanteError):
        return error
    if refusal := outage(error):
        log.warning("Storage failed: %r", error, extra=request)
        return refusal
    log.error("A request hit a bug", exc_info=error, extra=request)
    return errors.INTERNAL_ERROR()
