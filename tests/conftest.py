import gc
import os
import signal
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from types import SimpleNamespace
from unittest import mock

import asyncpg
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture.providers import HypothesisProvider
from yarl import URL

from restante.storage.embedded import embedded_postgres
from restante.storage.embedded.cluster import DEFAULTS, Cluster
from restante.storage.postgres.migrate import migrate_on
from tests.support import citus
from tests.support.agents import Space
from tests.support.servers import run_server

collect_ignore = [] if citus.WORKERS else ["storage/test_citus.py"]  # they need a cluster

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
# Long runs, each from a new seed.
settings.register_profile(
    "soak",
    settings.get_profile("seeded"),
    derandomize=False,
    max_examples=int(os.environ.get("MSG_TEST_EXAMPLES", 300)),
    print_blob=True,
)
settings.load_profile("soak" if os.environ.get("MSG_TEST_SOAK") == "1" else "seeded")
# Hypothesis mixes in constants from whatever earlier tests have imported, so no seed would replay.
mock.patch.object(HypothesisProvider, "_maybe_draw_constant", lambda *_, **__: None).start()

# A search answers with less once its time is up. Only a test that asks for it may see that.
for name, ample in {
    "search.walk.SEARCH_MILLISECONDS": SimpleNamespace(default=60_000),
    "search.progress._CATCH_UP_SECONDS": 60,
}.items():
    mock.patch(f"restante.resolvers.{name}", ample).start()
# Tests move the clock by days, so a sweep in the background would change what they see.
mock.patch("restante.resolvers.engine.sweeping._SPACES_AT_ONCE", 0).start()

# A shell starts background jobs with SIGINT ignored, which the processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The developer's own settings must not leak into a test.
for variable in [name for name in os.environ if name.startswith("MSG_")]:
    if not variable.startswith("MSG_TEST_"):
        del os.environ[variable]
os.environ["MSG_EMBEDDING_MODEL"] = "none"  # only tests that name a model load one

# `make soak` runs the suite once without NOTIFY, and once with a pooler before the cluster.
if notify := os.environ.get("MSG_TEST_NOTIFY"):
    os.environ["MSG_NOTIFY"] = notify
if POOLER_URL := os.environ.get("MSG_TEST_POOLER_URL"):
    asyncpg.connect = partial(asyncpg.connect, statement_cache_size=0)  # for tests' own statements


def pytest_collection_finish():
    """As in a server: each full collection would otherwise walk every module and every test."""
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


@pytest.fixture(scope="session", autouse=True)
def _own_config_folder(tmp_path_factory):
    """Servers in this process keep a copy of their ledger there."""
    folder = tmp_path_factory.mktemp("config")
    with mock.patch("restante.app.server.runtime.config_folder", lambda: folder):
        yield


@pytest.fixture(scope="session")
def cluster_url(tmp_path_factory):
    """The embedded PostgreSQL, or the one that MSG_TEST_DATABASE_URL names."""
    if url := os.environ.get("MSG_TEST_DATABASE_URL"):
        yield url
        return
    # Autovacuum starts a process for each database in each nap, and tests leave hundreds.
    with ExitStack() as stack:
        with mock.patch.dict(DEFAULTS, autovacuum_naptime="1h"):
            url = stack.enter_context(embedded_postgres(tmp_path_factory.mktemp("cluster")))
        yield url
        # A clean stop would flush every test's database, for a minute of the last test's timeout.
        with mock.patch.object(Cluster, "stop", lambda cluster: cluster._stop_by(signal.SIGQUIT)):
            stack.close()


async def create_database(cluster_url, template="template1"):
    name = f"test_{os.urandom(6).hex()}"
    connection = await asyncpg.connect(cluster_url)
    await connection.execute(f"create database {name} template {template}")
    await connection.close()
    citus.created.append(name)
    return str(URL(POOLER_URL or cluster_url).with_path(f"/{name}", keep_query=True))


if citus.WORKERS:
    _drop_after_test = pytest.fixture(autouse=True)(citus.dropping_new_databases)
    _drop_after_all = pytest.fixture(autouse=True, scope="session")(citus.dropping_new_databases)


@pytest.fixture(scope="session")
async def migrated_template(cluster_url):
    """Copying this is far quicker than running the migrations for each test."""
    name = URL(await create_database(cluster_url)).name
    connection = await asyncpg.connect(str(URL(cluster_url).with_path(name, keep_query=True)))
    await migrate_on(connection)
    await connection.close()
    return name


@pytest.fixture
async def database_url(request, cluster_url, migrated_template):
    """Empty, unless the test starts servers on it."""
    if "new_server" in request.fixturenames and not citus.WORKERS:
        return await create_database(cluster_url, migrated_template)
    return await create_database(cluster_url)


@pytest.fixture(scope="session")
async def server(cluster_url, tmp_path_factory):
    """Shared by tests, each in its own space. Leave its clock alone."""
    url = await create_database(cluster_url)
    data = tmp_path_factory.mktemp("data")
    async with run_server(database_url=url, data=data) as running:
        yield running


@pytest.fixture
async def new_server(database_url, tmp_path):
    """Starts servers for this test alone. They share one database and one blob folder."""
    async with AsyncExitStack() as stack:

        async def start(**options):
            defaults = {"database_url": database_url, "data": tmp_path / "data"}
            return await stack.enter_async_context(run_server(**defaults | options))

        yield start


@pytest.fixture
async def space(server):
    return await Space.add(server)


@pytest.fixture
async def alice(space):
    return await space.agent("alice")


@pytest.fixture
async def bob(space):
    return await space.agent("bob")


@pytest.fixture
async def carol(space):
    return await space.agent("carol")
