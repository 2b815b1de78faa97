import pytest

from tests.conftest import create_database
from tests.support.agents import Space
from tests.support.servers import run_server
from tests.support.tasks import Team


@pytest.fixture
async def team(space):
    return await Team.add(space)


@pytest.fixture(scope="module")
async def stopped_server(cluster_url, tmp_path_factory):
    url = await create_database(cluster_url)
    async with run_server(database_url=url, data=tmp_path_factory.mktemp("data")) as server:
        server.clock.stop()
        yield server


@pytest.fixture
async def timed(stopped_server):
    """A team on a server whose clock only the test moves."""
    return await Team.add(await Space.add(stopped_server))
