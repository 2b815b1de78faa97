"""Resource names as people type them: an id, a path, or a path that starts at one's space."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import click

from restante.app.cli.frame import Frame
from restante.app.cli.inputs import F
from restante.schema.core import errors

# A topic may be called `r_and_d`, so an id is known by its whole form.
# That of a claim has two more parts.
_WHOLE = re.compile(r"[/@]|[a-z]+_[0-9a-f]{32}(/|(\.[0-9a-f]+){2}$|$)|$")


def in_space(name: str, space: Callable[[], str]) -> str:
    return name if _WHOLE.match(name) else f"/{space()}/{name}"


def locate(frame: Frame, name: str) -> str:
    """`plans/q3` is short for that path in the caller's space."""
    return in_space(name, lambda: frame.space)


def on_named(frame: Frame, name: str, call: Callable[[str], Any]) -> Any:
    """Calls with the resource of this name. A bare one that is no topic is one's own collection."""
    try:
        return call(locate(frame, name))
    except errors.RestanteError as refusal:
        # A retry for the collection finds its request id taken.
        missed = refusal.code in (errors.NOT_FOUND.name, errors.IDEMPOTENCY_CONFLICT.name)
        if not missed or "/" in name or _WHOLE.match(name):
            raise
    return call(f"@{frame.call('identity.whoami')['handle']}/memory/{name.lower()}")


def located(*parameters: str) -> Callable[[F], F]:
    """Locates what a command gets for these parameters, each a name, a list of names or None."""

    def decorate(function: F) -> F:
        @wraps(function)
        def locating(*arguments: Any, **given: Any) -> Any:
            frame = click.get_current_context().ensure_object(Frame)
            for parameter in parameters:
                if isinstance(value := given[parameter], str):
                    given[parameter] = locate(frame, value)
                elif value:
                    given[parameter] = [locate(frame, name) for name in value]
            return function(*arguments, **given)

        return cast(F, locating)

    return decorate
