"""Puts chosen requests into one shared transaction, in order, and counts statements."""

import asyncio
import os
from contextlib import contextmanager
from unittest import mock

import asyncpg

from restante.resolvers.engine.transaction import SQL
from restante.storage.postgres import database
from tests.support.servers import IN_BACKGROUND


async def in_one_transaction(server, *calls):
    """Each call's result or exception. Subjects take turns, each with its calls in order."""
    gate, commits = server.pause_at("before_transaction"), server.executor.commits
    queued, submit, tasks = asyncio.Event(), commits.submit, []

    def noted(*arguments):
        queued.set()
        return submit(*arguments)

    def refused_before_the_queue(task):
        if task is tasks[-1]:
            queued.set()

    with mock.patch.object(commits, "submit", noted):
        for call in calls:
            queued.clear()
            tasks.append(asyncio.create_task(call))
            tasks[-1].add_done_callback(refused_before_the_queue)
            await queued.wait()
    gate.open()
    return await asyncio.gather(*tasks, return_exceptions=True)


def _wraps(query):
    """Behind a pooler even a lone statement has a transaction, and on Citus one begins in steps."""
    if query.startswith((database.SQL.bound_waits, database.SQL.hold_shard)):
        return True
    pooled = "MSG_TEST_POOLER_URL" in os.environ
    return pooled and query.startswith((database.SQL.begin, database.SQL.commit))


@contextmanager
def statements():
    """What this process sends meanwhile, less background work and what all requests share.

    They share the set-up of connections too, of which the pool may open one at any time.
    """
    sent = []

    def noting(original):
        def method(connection, query, *arguments, **options):
            if (
                not IN_BACKGROUND.get()
                and query not in (SQL.heads, SQL.notify)
                and not query.startswith(database.SQL.configure_session)
                and not _wraps(query)
            ):
                sent.append(query.replace(f"${len(arguments)}::integer", "$space"))
            return original(connection, query, *arguments, **options)

        return method

    with (
        mock.patch.object(asyncpg.Connection, "fetch", noting(asyncpg.Connection.fetch)),
        mock.patch.object(asyncpg.Connection, "execute", noting(asyncpg.Connection.execute)),
    ):
        yield sent
