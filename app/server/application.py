"""The HTTP server of one process."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from pkgutil import iter_modules

from aiohttp import web
from yarl import URL

from restante.app import http
from restante.app.http.access import report_exchange
from restante.app.http.common import EXECUTOR, SERVICE_URLS
from restante.app.http.guard import guard, service_urls
from restante.app.server.connections import accepting
from restante.app.server.rations import RATIONS, Rations
from restante.app.server.settings import Settings
from restante.resolvers.admin.ledger_replay import catch_up
from restante.resolvers.engine.background import run_background
from restante.resolvers.engine.executor import Executor
from restante.resolvers.search.models.loader import Models
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import REQUEST_BYTES

_BACKLOG = 4096
_DRAIN_SECONDS = 20


def create_app(executor: Executor, urls: dict[str, str]) -> web.Application:
    app = web.Application(middlewares=[guard], client_max_size=REQUEST_BYTES.default)
    app[EXECUTOR] = executor
    app[SERVICE_URLS] = urls
    for found in iter_modules(http.__path__):
        module = import_module(f"{http.__name__}.{found.name}")
        app.add_routes(getattr(module, "routes", ()))
        if hasattr(module, "lifespan"):
            app.cleanup_ctx.append(module.lifespan)
    return app


def bind(host: str, port: int, option: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            remedy = f"is in use. Stop what is using it, or pick another with {option}"
        else:
            reason = str(error.strerror).partition(" (while")[0]
            remedy = f"cannot be used ({reason}). Check --host and {option}"
        raise RestanteError("cannot_listen", f"Port {port} on {host} {remedy}.") from None


def listen(settings: Settings) -> socket.socket:
    return bind(settings.host, settings.port, "--port")


async def _work_in_background(executor: Executor) -> None:
    async with asyncio.TaskGroup() as group:
        group.create_task(run_background(executor))
        group.create_task(executor.services.part(Models).run())


@asynccontextmanager
async def serving(
    executor: Executor, settings: Settings, listener: socket.socket
) -> AsyncIterator[str]:
    """Serves while open, and gives the URL for clients on this machine. Leaving drains."""
    await catch_up(executor)
    host, port = settings.host, listener.getsockname()[1]
    app = create_app(executor, service_urls(host, port, settings.public_url))
    app[RATIONS] = Rations(executor.services.database, settings.trusted_proxies or ())
    if executor.services.monitors:
        app.middlewares.insert(0, report_exchange)
    runner = web.AppRunner(app, shutdown_timeout=_DRAIN_SECONDS)
    await runner.setup()
    background = asyncio.create_task(_work_in_background(executor))
    try:
        async with accepting(runner, listener, _BACKLOG):
            local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
            yield str(URL.build(scheme="http", host=local, port=port))
    finally:
        executor.services.signals.close()
        await runner.cleanup()
        background.cancel()
        with suppress(asyncio.CancelledError):
            await background
