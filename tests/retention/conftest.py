import pytest

from tests.conftest import create_database
from tests.support.servers import run_server
from tests.support.sweeps import lasting


@pytest.fixture(scope="package")
async def server(cluster_url, tmp_path_factory):
    """Shared by these tests, which may move its clock on."""
    url, data = await create_database(cluster_url), tmp_path_factory.mktemp("data")
    async with run_server(database_url=url, data=data) as running:
        yield running


@pytest.fixture
async def olga(space):
    return await lasting(space, "olga", "owner")


@pytest.fixture
async def alice(space):
    return await lasting(space, "alice")


@pytest.fixture
async def bob(space):
    return await lasting(space, "bob")


@pytest.fixture
async def carol(space):
    return await lasting(space, "carol")
